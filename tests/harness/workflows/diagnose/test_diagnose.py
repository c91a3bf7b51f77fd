"""bench diagnose on the host, in this process."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import shaders
from harness.layers.patterns import OVERFLOW
from harness.tunings.files import Tuning, write_tuning
from harness.tunings.space import space_for
from tests import strict_driver
from tests.backend.graphs import save_model
from tests.harness.tunings.tuned_models import options_for, prepare, use_driver
from tests.harness.workflows.diagnose.faults import (
    DEPTHWISE,
    FAULTS,
    Fault,
    save_chain,
    save_network,
)

AS_PIXEL = ("--device=host", "--profile=pixel10", "--json")


@pytest.fixture
def diagnose(here, tmp_path):
    def run(*arguments, expect=1, **settings):
        environment = strict_driver.install(tmp_path / "driver", "powervr", **settings)
        return here("diagnose", *arguments, *AS_PIXEL, env=environment, expect=expect).json

    return run


@pytest.fixture
def network(tmp_path):
    return save_network(tmp_path / "network.onnx")


def test_a_healthy_driver_has_no_finding(diagnose, network):
    found = diagnose(network, "--precision=highp", expect=0)
    assert (found["first_bad"], found["workaround"], found["reproducer"]) == (None, None, None)
    assert found["device_runs"] == 2
    assert all(0 <= layer["own_error_over_bound"] < 1 for layer in found["layers"])
    assert "the layer's own" in Path(found["chart"]).read_text()


@pytest.mark.parametrize("name", ["memory reuse, hidden by a look", "a fifth of runs"])
def test_faults_that_hide_are_found(diagnose, network, name):
    fault = FAULTS[name]
    found = diagnose(network, "--no-reproducer", **fault.settings)
    assert fault.is_found_in(found), found["finding"]
    assert found["first_bad"]["bisected"] == ("hidden" in name)


def test_later_layers_only_inherit_and_a_phone_that_gives_up_loses_no_finding(
    diagnose, network, tmp_path
):
    tiring = {"fault": "lost", "after_loads": 2, "tally": tmp_path / "tally"}
    found = diagnose(network, expect=3, **FAULTS["scale in half depthwise"].settings, **tiring)
    assert found["first_bad"]["nodes"] == ["make_b", "make_depth"]
    assert "stopped early" in found["errors"][0] and not found["workaround_searched"]
    for layer in found["layers"][found["first_bad"]["layer"] + 1 :]:
        assert layer["own_error"] < 1e-2 < layer["error"]


@pytest.mark.parametrize(
    ("gains", "shift", "node", "pattern"),
    [
        ((30, 1e4, 1e-4, 1, 1), 0, "make_c1", "half overflow"),
        ((1, 1, 1, 1, 1), 100, "make_c2", "ordinary rounding"),
    ],
)
def test_mixed_precision_meets_the_budget(diagnose, here, tmp_path, gains, shift, node, pattern):
    model = save_chain(tmp_path / "chain.onnx", gains, shift)
    found = diagnose(model, "--max-error=0.005", honour_mediump=True)
    bad, cure = found["first_bad"], found["workaround"]
    assert (bad["nodes"], bad["pattern"], bad["cause"]) == ([node], pattern, "precision")
    assert (cure["precision"], cure["precise"]) == ("mediump", ["make_c1", "make_c2"])
    assert cure["max_rel_error"] <= 0.005 and found["reproducer"] is None
    if not shift:
        command = [*shlex.split(cure["command"])[1:], "--quick", "--max-error=0.005", "--json"]
        (row,) = here(*command).json["results"]
        assert (row["status"], row["precise"]) == ("ok", "make_c1,make_c2")


def test_rounding_is_blamed_on_a_layer_that_the_fix_keeps_and_emulation_is_not_timed(
    here, tmp_path
):
    # The long sum rounds, and its error passes the budget only in the softmax.
    body = "a = Conv(x, w, k); y = Softmax<axis=1>(a)"
    model = save_model(tmp_path / "m.onnx", body, x=(1, 512, 4, 4), w=(8, 512, 1, 1), k=[8.0] * 8)
    outcome = here("diagnose", model, "--max-error=0.0022", "--emulate-mediump", "--json", expect=1)
    bad, cure = outcome.json["first_bad"], outcome.json["workaround"]
    assert bad["pattern"] == "ordinary rounding" and bad["nodes"] == cure["precise"] == ["make_a"]
    assert cure["time"] is None and "changes the time" not in outcome.stderr
    assert "First bad" not in outcome.stderr


def test_an_overflow_behind_an_activation_is_no_fault_of_the_driver(diagnose, tmp_path):
    weights = np.tile([3e4, -3e4], (8, 4)).reshape(8, 8, 1, 1)
    body = "s = Sigmoid(x); big = Add(s, k); c = Conv(big, w); y = Relu(c)"
    model = save_model(tmp_path / "m.onnx", body, x=(1, 8, 6, 6), k=[4.0], w=weights)
    found = diagnose(model, "--precision=f16")
    bad = found["first_bad"]
    assert (bad["nodes"][0], bad["pattern"], bad["cause"]) == ("make_c", OVERFLOW, "precision")
    assert "make_c" in found["workaround"]["precise"]


def test_a_fault_that_the_outputs_hide_is_found(diagnose, tmp_path):
    body = "b = Conv<group=8>(x, w); y = Softmax<axis=1>(b)"  # which ignores an offset
    model = save_model(tmp_path / "m.onnx", body, x=(1, 8, 6, 6), w=(8, 1, 3, 3))
    found = diagnose(model, plus=0.5, in_shaders_with=DEPTHWISE, only_half=1)
    assert (found["status"], found["variants"][0]["status"]) == ("wrong", "ok")
    assert Fault({}, "make_b", "constant offset", "precise").is_found_in(found), found["finding"]


def test_a_wrong_run_is_diagnosed_with_its_tuning(here, network, tmp_path, monkeypatch):
    use_driver(
        monkeypatch, tmp_path, "powervr", times=2, in_shaders_with=DEPTHWISE, only_workgroup=128
    )
    session, workload, (variant,) = prepare(options_for(network, precision="highp"))
    space = space_for(session, workload.model, variant)
    picks = {key: one for key, all_ in space.labels.items() for one in all_ if "=128" in one}
    picks = {key: pick for key, pick in picks.items() if "depthwise" in pick}
    write_tuning(Tuning(model="network", key=space.key, choices=picks), tmp_path / "bench-tunings")
    (row,) = here("run", network, *AS_PIXEL, "--precision=highp", "--quick", expect=1).json[
        "results"
    ]
    found = here(*shlex.split(row["diagnose"])[1:], "--no-reproducer", "--json", expect=1).json
    assert found["first_bad"]["nodes"] == ["make_b", "make_depth"]
    assert found["workaround"]["changes"] == ["use no tuning"]
    assert found["workaround"]["command"].endswith(" --untuned")


def test_the_sweep_says_what_its_failures_share(diagnose):
    fault = FAULTS["+0.5 on half convolutions"].settings
    found = diagnose("--precision=highp", "--storage=texture", "--repeats=2", **fault)
    for case in found["cases"]:
        convolves = case["kernel"].startswith(("conv", "winograd", "depthwise", "separable"))
        assert case["status"] == ("fail" if convolves else "pass")
        # Winograd adds up nine such offsets, and a GRU passes one through its gates.
        if case["kernel"] != "winograd" and case["case"] != "GRU":
            assert case["actual"] - case["expected"] == pytest.approx(0.5 * convolves, abs=0.03)
    failing = "conv or winograd or depthwise or separable or conv_codes or depthwise_codes"
    assert f"{failing}. Every such check fails." in found["finding"]
    kernels = {path.stem.split("_")[0] for path in Path(shaders.__file__).parent.glob("*.comp")}
    unswept = kernels - {case["kernel"] for case in found["cases"]}
    assert unswept <= {"pack", "unpack", "probe", "ceiling", "recurrent"}  # a GRU counts as conv
    assert found["first_bad"]["pattern"] == "constant offset"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-error=0.1"], "--max-error needs a model"),
        (["network.onnx", "--precise=make_pol"], "Did you mean 'make_pool'?"),
        (["network.onnx", "--out=."], "is not empty"),
    ],
)
def test_bad_usage_gets_one_message(here, network, arguments, message):
    assert message in here("diagnose", *arguments, "--device=host", expect=2).stderr
