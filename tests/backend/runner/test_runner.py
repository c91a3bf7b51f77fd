"""What the runner and its client do when all is well."""

import os
from dataclasses import replace

import numpy as np
import pytest

from backend.errors import InputError, ToolError
from backend.gpu import FLOAT16, INTEGER_DOT, ROBUST_ACCESS
from backend.plan import Buffer, Image
from backend.runner.local import start_local
from tests import strict_driver
from tests.backend.runner.toy_plan import BIAS, INPUTS, SCALE, SHIFT, SIZE, is_right, toy_plan


def test_plain_lavapipe_is_right_and_silent_under_validation(tmp_path, monkeypatch, log):
    for name, value in strict_driver.VALIDATION.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("VKBENCH_GPU", "llvmpipe")
    with start_local() as runner:
        assert runner.probe().kind == "cpu"
        # More than two fills of the staging buffer come before the weights that matter.
        loaded = runner.load(toy_plan(tmp_path, padding=17 << 20), INPUTS)
        samples = loaded.run(5, chain=2)
        times = loaded.time_dispatches(3)
    assert is_right(samples)
    assert len(samples.outputs) == 1
    assert samples.wall_ms.shape == (5,)
    assert np.all((samples.gpu_ms > 0) & (samples.gpu_ms < samples.wall_ms))
    assert times.shape == (3, 2)
    assert np.all(times > 0)
    assert 0 < loaded.pipeline_ms < loaded.load_ms
    assert loaded.memory_bytes > 17 << 20
    assert log.read_text() == ""


def test_validation_messages_reach_the_log_and_not_the_protocol(start, plan, log):
    first, second = plan.dispatches
    racing = replace(plan, dispatches=(first, replace(second, barrier=False, new_submit=False)))
    with start() as runner:
        assert len(runner.load(racing, INPUTS).run(1).wall_ms) == 1
    assert "SYNC-HAZARD-READ-AFTER-WRITE" in log.read_text()


def test_probe_reports_what_the_driver_says(start):
    with start("adreno740", robust=0, linear_images="none") as runner:
        gpu = runner.probe()
    assert (gpu.name, gpu.vendor_id, gpu.kind) == ("Adreno (TM) 740", 0x5143, "integrated")
    assert (gpu.limits.uniform_alignment, gpu.limits.push_constants) == (64, 256)
    assert gpu.memory_types == (0x1, 0x1, 0x1, 0xB, 0x7, 0x7, 0xF, 0x21, 0x11)
    assert (gpu.timestamp_bits, gpu.timestamp_period_ns, gpu.subgroup_size) == (48, 52.08, 64)
    assert (gpu.features, gpu.linear_images) == ((FLOAT16, INTEGER_DOT), {})


def test_plans_share_a_device_for_each_feature_set(start, tmp_path, log):
    robust = {"features": (ROBUST_ACCESS,)}
    choices = [{}, robust, {"features": (FLOAT16,)}, {"linear": True}, robust]
    with start(trace=1) as runner:
        plans = [runner.load(toy_plan(tmp_path, **choice), INPUTS) for choice in choices]
        plans.pop(0).unload()
        assert all(is_right(loaded.run(1)) for loaded in plans)
    made = [line.removeprefix("strict driver: ") for line in log.read_text().splitlines()]
    assert made == [
        *("device robust=0 float16=0", "image optimal"),
        *("device robust=1 float16=0", "image optimal"),
        *("device robust=0 float16=1", "image optimal"),
        *("image linear", "image optimal"),
    ]


def test_new_inputs_reach_a_loaded_plan_and_no_other(start, plan, log):
    with start("adreno740") as runner:  # its upload memory needs the flush
        loaded, other = runner.load(plan, INPUTS), runner.load(plan, INPUTS)
        loaded.set_inputs({"x": np.zeros_like(INPUTS["x"])})
        with pytest.raises(InputError, match="x is float64"):
            loaded.set_inputs({"x": INPUTS["x"].astype(float)})
        assert np.all(loaded.run(2).outputs[0]["y"] == BIAS * SCALE + SHIFT)
        assert is_right(other.run(1))
        loaded.set_inputs(INPUTS)
        assert is_right(loaded.run(1))
    assert log.read_text() == ""


def test_plans_share_their_weights_until_the_last_is_unloaded(start, tmp_path, log):
    plan = toy_plan(tmp_path, padding=12 << 20)
    with start(memory_limit=24 << 20) as runner:  # one copy, and the staging buffer
        first, *others = (runner.load(plan, INPUTS) for _ in range(3))
        assert [loaded.memory_bytes for loaded in others] == [first.memory_bytes] * 2
        with pytest.raises(ToolError, match="memory"):
            runner.load(replace(plan, single_uploads=True), INPUTS)
        first.unload()
        for loaded in others:
            assert is_right(loaded.run(1))
            loaded.unload()
        assert is_right(runner.load(replace(plan, single_uploads=True), INPUTS).run(1))
    assert log.read_text() == ""


def test_single_uploads_survive_a_driver_that_loses_batched_ones(start, plan):
    with start(lose_batched_uploads=1) as runner:
        assert not is_right(runner.load(plan, INPUTS).run(1))
        assert is_right(runner.load(replace(plan, single_uploads=True), INPUTS).run(1))


def test_an_unloaded_plan_cannot_run_the_one_that_took_its_place(start, plan):
    with start() as runner:
        old = runner.load(plan, INPUTS)
        old.unload()
        new = runner.load(plan, INPUTS)
        old.unload()
        with pytest.raises(ToolError, match="unloaded"):
            old.run(1)
        assert is_right(new.run(1))


def test_more_resources_than_a_driver_has_allocations(start, plan, log):
    extra = (Buffer(SIZE), Image(4, 4, "rgba16f")) * 2100
    large = replace(plan, resources=plan.resources + extra, dispatches=plan.dispatches * 200)
    with start() as runner:
        assert is_right(runner.load(large, INPUTS).run(1))
    assert log.read_text() == ""


def test_a_time_budget_stops_a_run_after_at_least_one_sample(start, plan):
    with start(delay_ms=10) as runner:
        loaded = runner.load(plan, INPUTS)
        assert len(loaded.run(1000, seconds=0).wall_ms) == 1
        assert len(loaded.run(1000, seconds=0.1).wall_ms) <= 5


def test_timestamps_survive_a_wrapping_counter_and_a_fractional_period(start, plan):
    # The first inference straddles the wrap. Of its two delays, only the second is GPU time.
    with start(timestamp_bits=36, timestamp_period=0.6, delay_ms=200) as runner:
        samples = runner.load(plan, INPUTS).run(2)
    assert np.all((samples.gpu_ms > 0) & (samples.gpu_ms <= samples.wall_ms - 200))


def test_without_timestamps_gpu_times_are_nan(start, plan):
    with start("baseline") as runner:
        loaded = runner.load(plan, INPUTS)
        assert np.isnan(loaded.run(2).gpu_ms).all()
        assert np.isnan(loaded.time_dispatches(1)).all()


def test_the_best_gpu_is_chosen_unless_one_is_named(tmp_path, monkeypatch):
    strict = strict_driver.install(tmp_path, "mali")["VK_ICD_FILENAMES"]
    both = os.pathsep.join([str(strict_driver.lavapipe_manifest()), strict])
    monkeypatch.setenv("VK_ICD_FILENAMES", both)
    monkeypatch.setenv("VK_DRIVER_FILES", both)

    def chosen(wanted):
        monkeypatch.setenv("VKBENCH_GPU", wanted)
        with start_local() as runner:
            return runner.probe().name.split()[0]

    assert chosen("") == "Mali-G715"
    assert chosen("LLVM") == "llvmpipe"
    assert chosen("715") == "Mali-G715"
    assert {chosen("0"), chosen("1")} == {"Mali-G715", "llvmpipe"}
    with pytest.raises(ToolError, match=r"VKBENCH_GPU=RTX matches none.*Mali-G715"):
        chosen("RTX")


def test_an_input_of_another_shape_is_refused(start, plan):
    with start() as runner, pytest.raises(InputError, match=r"x is float32 \[256\]"):
        runner.load(plan, {"x": INPUTS["x"].ravel()})
