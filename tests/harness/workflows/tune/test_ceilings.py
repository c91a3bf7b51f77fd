"""The GPU's ceilings, each layer's share of them, and the compiler's counts."""

import re
import uuid

import pytest

from backend.errors import ToolError
from backend.probes import ceilings as ceiling_probe
from backend.probes import precision as precision_probe
from backend.runner.local import start_local
from harness.cli.progress import progress_line
from harness.workflows.run.benchmark import measure
from reports.analysis.findings import findings
from reports.render import tables
from tests import strict_driver
from tests.harness.tunings.tuned_models import options_for, save_two_layers, use_driver
from tests.reports.invented import invent

AS_A_CPU = {"device_type": 4}  # which gets the smallest probes


@pytest.fixture(autouse=True)
def _short_probes(monkeypatch):
    monkeypatch.setattr(ceiling_probe, "TIMED_S", 0.02)


def test_the_probes_and_statistics_are_valid_vulkan(tmp_path, monkeypatch):
    use_driver(monkeypatch, tmp_path, "mali", statistics=1, **AS_A_CPU)
    log = tmp_path / "runner.log"
    for name, value in (strict_driver.VALIDATION | {"VKBENCH_RUNNER_LOG": str(log)}).items():
        monkeypatch.setenv(name, value)
    with start_local() as runner:
        rates = [ceiling_probe.measure_gflops(runner, name) for name in ("mediump", "f16")]
        rates += [ceiling_probe.measure_gb_s(runner), ceiling_probe.measure_dispatch_us(runner)]
        plan = precision_probe.probe_plan("f16", runner.probe())
        loaded = runner.load(plan, precision_probe.PROBE_INPUTS)
        counted = loaded.pipeline_statistics()
        assert loaded.run(1).outputs
    assert min(rates) > 0 and log.read_text() == ""
    assert counted == [
        {"Register Count": pipeline.constants[0], "Binary Size": 4096, "Spill Count": 3}
        for pipeline in plan.pipelines
    ]


def test_dropped_work_is_no_ceiling(tmp_path, monkeypatch):
    use_driver(monkeypatch, tmp_path, "mali", fault="skip", after_submits=1, **AS_A_CPU)
    with start_local() as runner, pytest.raises(ToolError, match="arithmetic wrong"):
        ceiling_probe.measure_gflops(runner, "fp32")


def test_ceilings_are_measured_once_and_results_outlast_a_crash(tmp_path, monkeypatch, capfd):
    loads = tmp_path / "loads"
    faults = {"statistics": 1, "fault": "statistics", "tally": loads}
    use_driver(monkeypatch, tmp_path, "mali", name=uuid.uuid4().hex, **faults, **AS_A_CPU)
    options = options_for(save_two_layers(tmp_path / "two.onnx", width=31), precision="fp32")
    with progress_line() as line:
        first = measure(options, line)
    before = loads.stat().st_size
    second = measure(options)
    assert loads.stat().st_size - before == 3  # two precision probes and the model
    columns = ["status", "peak_gflops", "peak_gb_s", "dispatch_us"]
    assert first.run.results[columns].equals(second.run.results[columns])
    assert first.run.results[columns].notna().all(axis=None) and not first.errors()
    assert first.run.layers["registers"].isna().all()
    assert re.search("lack register counts.*crashed", capfd.readouterr().err)


@pytest.mark.parametrize(
    ("ceilings", "share", "by"),
    [
        ((43, 86, 20), "20%", "arithmetic"),
        ((430, 4.3, 20), "40%", "bandwidth"),
        ((430, 86, 500), "10%", "dispatch"),
    ],
)
def test_a_layer_s_limit_is_the_slowest_of_three(ceilings, share, by):
    """The slowest invented layer does 43 MFLOP and moves 8.6 MB in 5 ms."""
    columns = dict(zip(("peak_gflops", "peak_gb_s", "dispatch_us"), ceilings, strict=True))
    (found,) = findings(invent([{"precision": "fp32", "median_ms": 10.0, **columns}], rounds=3))
    profile = found.layer_times()
    assert tables.layers(profile).rows[0][-2:] == [share, by]
    assert f"{int(share[:-1]) * 1.5:.0f}% of their 10.0 ms" in profile.against_ceilings
