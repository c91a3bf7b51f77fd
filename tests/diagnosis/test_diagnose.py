"""bench diagnose on the host, in this process."""

import shlex
from pathlib import Path

import pytest

from tests import strict_driver
from tests.diagnosis.faults import FAULTS, save_chain, save_network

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


def test_the_sweep_says_what_its_failures_share(diagnose):
    fault = FAULTS["+0.5 on half convolutions"].settings
    found = diagnose("--precision=highp", "--storage=texture", "--repeats=2", **fault)
    for case in found["cases"]:
        convolves = case["kernel"] in ("conv", "depthwise")
        assert case["status"] == ("fail" if convolves else "pass")
        assert case["actual"] - case["expected"] == pytest.approx(0.5 * convolves, abs=0.03)
    assert "All have kernel conv or depthwise. Every such check fails." in found["finding"]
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
