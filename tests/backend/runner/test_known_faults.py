"""Faults that other Vulkan backends have had on phones. Each test fails without its fix."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from backend.gpu import ANY_GPU
from backend.plan import Binding, Buffer, Dispatch, Pipeline, Plan, Port
from backend.probes.precision import PROBE_INPUTS, computed_in_half, probe_plan
from backend.recipe import Recipe
from tests import strict_driver
from tests.backend.runner.networks import judged
from tests.backend.runner.toy_plan import EXPECTED, INPUTS, SIDE, is_right, spirv

FP32 = Recipe(ANY_GPU, "fp32", "texture", 32, "optimal")


def test_writes_are_flushed_and_reads_invalidated(start, plan, log):
    with start("baseline", validate=False) as runner:
        assert not any(flags & 0x4 for flags in runner.probe().memory_types)  # none is coherent
        assert is_right(runner.load(plan, INPUTS).run(2))
    assert log.read_text() == ""


def test_poison_is_flushed_too(start, plan):
    with start("baseline", validate=False, fault="skip", after_submits=2) as runner:
        assert not np.isfinite(runner.load(plan, INPUTS).run(2).outputs[-1]["y"]).any()


def test_push_constant_ranges_are_declared(start, plan, log):
    with start(validate=False) as runner:
        (outputs,) = runner.load(plan, INPUTS).run(1).outputs
    np.testing.assert_allclose(outputs["y"], EXPECTED, atol=1e-5)
    assert log.read_text() == ""


@pytest.mark.parametrize("alignment", [16, 256])
def test_metadata_offsets_are_aligned_and_ranges_end_in_the_buffer(
    start, log, small_network, alignment
):
    with start("powervr", uniform_alignment=alignment) as runner:
        assert judged(runner, small_network, FP32).status == "ok"
    assert log.read_text() == ""


def test_a_range_left_open_is_the_size_minus_the_offset(start, plan, log):
    first, second = plan.dispatches
    x, weights, bias, image = first.bindings
    first = replace(first, bindings=(x, weights, replace(bias, size=0), image))
    with start() as runner:
        assert is_right(runner.load(replace(plan, dispatches=(first, second)), INPUTS).run(1))
    assert log.read_text() == ""


def test_recorded_commands_see_an_integer_that_a_shader_changes(start, log):
    body = """
    layout(binding = 0) buffer Counter { int counter; };
    void main() { if (INDEX == 0) counter += 10; }"""
    show = """
    layout(binding = 0) uniform Counter { int counter; };
    layout(binding = 1) writeonly buffer Y { int y[]; };
    void main() { y[INDEX] = INDEX + counter; }"""
    plan = Plan(
        (Buffer(16, content=struct.pack("<i", -8)), Buffer(4 * SIDE, "readback")),
        (
            Pipeline(spirv(body), (), ("storage_buffer",), 0),
            Pipeline(spirv(show), (), ("uniform_buffer", "storage_buffer"), 0),
        ),
        (Dispatch(0, (Binding(0),), (1, 1, 1)), Dispatch(1, (Binding(0), Binding(1)), (1, 1, 1))),
        (),
        (Port("y", (SIDE,), "int32", 1),),
    )
    with start() as runner:
        outputs = runner.load(plan, {}).run(3).outputs
    assert [list(seen["y"]) for seen in outputs] == [list(range(n, n + SIDE)) for n in (2, 12, 22)]
    assert log.read_text() == ""


@pytest.mark.parametrize("precision", ["fp32", "highp", "mediump"])
def test_only_mediump_is_relaxed_on_a_gpu_that_honours_it(start, small_network, precision):
    with start("mali", honour_mediump=True) as runner:
        probe = runner.load(probe_plan(precision, runner.probe()), PROBE_INPUTS)
        assert computed_in_half(probe.run(1).outputs[0]) == (precision == "mediump")
        assert judged(runner, small_network, replace(FP32, precision=precision)).status == "ok"


@pytest.fixture
def run_as_pixel10(bench, tmp_path, small_network):
    def run(*options, expect=0, **settings):
        environment = strict_driver.install(tmp_path / "driver", "powervr", **settings)
        command = ["run", small_network, "--device", "host", "--profile", "pixel10", "--quick"]
        command += ["--precision", "fp32", "--json", *options]
        return bench(*command, env=environment, expect=expect).json["results"]

    return run


def test_robust_access_is_asked_for_only_where_it_is_supported(run_as_pixel10):
    (row,) = run_as_pixel10(robust=0)
    assert (row["robust"], row["status"]) == ("off", "ok")


def test_powervr_defaults_avoid_linear_images(run_as_pixel10, log):
    (row,) = run_as_pixel10(linear_images="corrupt", trace=1)
    assert (row["workgroup"], row["robust"], row["status"]) == (32, "on", "ok")
    assert "device robust=1" in log.read_text()
    (row,) = run_as_pixel10("--tiling", "linear", linear_images="corrupt", expect=1)
    assert row["status"] == "wrong"
