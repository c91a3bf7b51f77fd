"""bench run and the commands around it, on the host's lavapipe."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

import harness
import reports
from backend.errors import InputError
from harness.cli import make_app
from tests import strict_driver
from tests.harness.small_models import save_conv
from tests.lab.bench import Bench, Outcome

QUICK = ("--device", "host", "--quick")
NAME = "[red]é $(x) :smile:"


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def column(outcome, name):
    return [row[name] for row in json.loads(outcome.stdout, parse_constant=refuse)["results"]]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """As `bench`, but in this process, which has paid for the imports already."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, expect=0, env=None):
        env = {name: str(value) for name, value in (env or {}).items()}
        result = CliRunner().invoke(
            make_app(), list(map(str, arguments)), env=env, catch_exceptions=False
        )
        assert result.exit_code == expect, result.output
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return invoke


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """One ordinary run, for the tests that only read it."""
    folder = tmp_path_factory.mktemp("run")
    model = save_conv(folder / f"{NAME}.onnx", output="file")
    np.savez(folder / "in.npz", x=np.random.default_rng(2).normal(size=(1, 3, 16, 16)))
    with closing(Bench(folder)) as bench:
        options = ("--input", "in.npz", "--save-outputs", "out", "--json", "--seconds", 1)
        yield bench, model, bench("run", model, *options)


def test_a_run_gives_the_fixed_fields_and_provenance(done):
    _, _, outcome = done
    assert column(outcome, "precision") == ["fp32", "highp", "mediump"]
    assert column(outcome, "profile_choice") == [False, True, False]
    assert len(set(column(outcome, "shader_hash"))) == 3
    for row in outcome.json["results"]:
        expected = {
            **{"model": NAME, "device": "host", "profile": "generic", "shape": "x=1x3x16x16"},
            **{"status": "ok", "input": "in.npz", "synthetic": False, "host": True},
            **{"mediump_honoured": False, "highp_demoted": False, "rehearsal": False},
        }
        assert {name: row[name] for name in expected} == expected
        assert "llvmpipe" in row["gpu"] and row["driver"] and row["os_build"] and row["model_hash"]
        assert 0 < row["median_ms"] <= row["p90_ms"]
        assert all(row[name] > 0 for name in ("gpu_ms", "load_ms", "first_ms", "warmup_ms"))
    assert Path(outcome.json["report"]).is_file()
    assert f"{NAME} on host (host GPU, not a phone)" in outcome.stderr


def test_the_error_is_that_of_the_saved_outputs(done):
    bench, model, outcome = done
    x = np.load(bench.folder / "in.npz")["x"].astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    for row in outcome.json["results"]:
        error = np.abs(np.load(row["outputs"])["file"] - expected).max() / np.abs(expected).max()
        assert error == pytest.approx(row["max_rel_error"], abs=1e-6)
        assert error < (1e-5 if row["precision"] == "fp32" else 2e-3)


def test_raw_samples_and_layers_are_stored(done):
    bench, _, outcome = done
    samples = reports.load(bench.results, table="samples")
    assert samples.groupby("case")["wall_ms"].median().tolist() == column(outcome, "median_ms")
    assert samples["process"].nunique() > 1
    assert samples.groupby(["case", "round"])["position"].first().groupby("case").mean().eq(1).all()
    layers = reports.load(bench.results, table="layers")
    stem = layers[layers["nodes"].map(lambda nodes: "stem" in list(nodes))]
    assert stem["case"].tolist() == [0, 1, 2] and (stem[["gpu_ms", "flops"]] > 0).all(axis=None)


def test_compare_and_report_read_the_run(done, here, monkeypatch):
    bench, _, outcome = done
    monkeypatch.chdir(bench.folder)
    (row,) = here("compare", "highp", "mediump", "--json").json["comparisons"]
    assert row["model"] == NAME and row["low"] < row["ratio"] < row["high"]
    assert "separate runs" in here("compare", "latest", outcome.json["run"]).stdout
    assert "no 'f16' variant" in here("compare", "highp", "f16", expect=2).stderr
    page = Path(here("report", "--out", "again", "--json").json["report"])
    assert page.parent == bench.folder / "again" and list(page.parent.rglob("*.png"))


def test_a_wide_sweep_fits_80_columns_and_a_rehearsal_says_so(bench, tmp_path):
    model = save_conv(tmp_path / "conv.onnx")
    axes = ["--precision=highp,mediump", "--storage=buffer,texture", "--workgroup=32,4096"]
    terminal = {"TTY_COMPATIBLE": 1, "FORCE_COLOR": 1, "TERM": "dumb", "COLUMNS": 80}
    text = bench("run", model, *QUICK, "--profile=pixel10", *axes, env=terminal).stdout
    lines = [line for line in text.splitlines() if not line.startswith("Report:")]
    assert max(map(len, lines)) <= 80
    rows = [line.split() for line in lines if line.startswith(("highp", "mediump"))][:8]
    assert [row[-1] for row in rows] == ["ok", "unsupported"] * 4
    assert "rehearsal of pixel10 on the host" in text
    stored = reports.load(bench.results)
    assert set(stored["device"]) == {"host"} and stored["rehearsal"].all()
    assert stored["tiling"].tolist() == ["n/a", "n/a", "optimal", "optimal"] * 2
    assert stored["median_ms"].isna().tolist() == [False, True] * 4


def test_python_takes_the_same_choices_and_sweeps_shapes(tmp_path):
    models = [save_conv(tmp_path / name / "m.onnx", (1, 3, "h", "w")) for name in "ab"]
    choices = {"device": "host", "quick": True, "results": tmp_path / "results"}
    frame = harness.run(models, precision="fp32", shape=["x=1x3x8x8", "x=1x3x9x5"], **choices)
    assert frame["shape"].tolist() == ["x=1x3x8x8", "x=1x3x9x5"] * 2
    assert frame["model"].nunique() == 2 and set(frame["status"]) == {"ok"}
    assert reports.load(tmp_path / "results")["median_ms"].equals(frame["median_ms"])
    with pytest.raises(InputError, match="--storage"):
        harness.run(models[0], storage="disk", **choices)


def test_importing_harness_is_enough_to_describe_a_dataset(bench):
    code = "import harness; print(harness.datasets.Dataset('photos', resize=256).resize)"
    assert bench.python(code).finish().stdout.strip() == "256"


def test_python_compares_diagnoses_and_reads_history(tmp_path):
    model, store = save_conv(tmp_path / "overflows.onnx", scale=2e4), tmp_path / "results"
    harness.run(model, device="host", precision="fp32,highp", quick=True, results=store)
    assert harness.compare("fp32", "highp", results=store)["verdict"].tolist() == ["wrong"]
    history = harness.history(store)
    assert history["problems"]["precision"].tolist() == ["highp"]
    assert history["changes"].query("metric == 'latency'").empty
    found = harness.diagnose(
        model, device="host", precision="highp", repeats=1, workaround=False, results=store
    )
    assert found["first_bad"]["pattern"] == "half overflow"
    with pytest.raises(InputError, match="--max-error needs a model"):
        harness.diagnose(max_error=0.1)


def test_emulation_changes_the_error_and_a_set_budget_fails_the_run(here, tmp_path):
    model = save_conv(tmp_path / "conv.onnx")
    options = ("--emulate-mediump", "--max-error", 1e-5, "--json")
    outcome = here("run", model, *QUICK, *options, expect=1)
    assert column(outcome, "status") == ["ok", "imprecise", "imprecise"]
    assert column(outcome, "emulated") == [False, False, True]
    assert column(outcome, "mediump_honoured") == [False] * 3
    assert column(outcome, "snr_db")[2] < column(outcome, "snr_db")[1]


def test_a_wrong_variant_exits_1_and_gets_no_ratio(here, tmp_path):
    model = save_conv(tmp_path / "overflows.onnx", scale=2e4)
    outcome = here("run", model, *QUICK, "--precision=fp32,highp", "--json", expect=1)
    assert column(outcome, "status") == ["ok", "wrong"]
    (row,) = here("compare", "fp32", "highp", "--json", expect=1).json["comparisons"]
    assert (row["verdict"], row["ratio"]) == ("wrong", None)


def test_a_driver_that_goes_wrong_late_is_caught(here, tmp_path):
    driver = strict_driver.install(
        tmp_path / "driver", honour_mediump=True, fault="skip", after_loads=2, after_submits=20
    )
    model = save_conv(tmp_path / "conv.onnx")
    outcome = here("run", model, *QUICK, "--precision=fp32", "--json", env=driver, expect=1)
    assert "only now and then" in column(outcome, "reason")[0]
    assert column(outcome, "mediump_honoured") == [True]


def test_a_probe_that_gives_nan_says_nothing(here, tmp_path):
    driver = strict_driver.install(tmp_path, times="nan", in_shaders_with="addend")
    model = save_conv(tmp_path / "m.onnx")
    outcome = here("run", model, *QUICK, "--precision=mediump", "--json", env=driver)
    assert column(outcome, "mediump_honoured") == column(outcome, "highp_demoted") == [None]
    assert "honours mediump is unknown" in outcome.stderr


def test_gpu_times_far_above_the_wall_time_are_left_out(here, tmp_path):
    driver = strict_driver.install(tmp_path, timestamp_gain=1000)
    model = save_conv(tmp_path / "m.onnx")
    outcome = here("run", model, *QUICK, "--precision=fp32", "--json", env=driver)
    assert column(outcome, "gpu_ms") == column(outcome, "peak_gflops") == [None]
    assert "GPU ms" not in outcome.stderr and "times the wall time" in outcome.stderr
    assert reports.load(table="layers")["gpu_ms"].isna().all()


def test_a_crash_fails_only_the_variant_that_causes_it(here, tmp_path):
    driver = strict_driver.install(tmp_path, fault="crash", only_with="robust", after_submits=9)
    options = ("--precision=fp32", "--robust=on,off", "--json")
    outcome = here("run", save_conv(tmp_path / "m.onnx"), *QUICK, *options, env=driver, expect=3)
    assert column(outcome, "status") == ["failed", "ok"]
    assert column(outcome, "median_ms")[0] is None
    assert "1 of 2 variants failed" in outcome.stderr


def test_a_gpu_that_hangs_on_anything_is_given_up_on(here, tmp_path):
    loads = tmp_path / "loads"
    driver = strict_driver.install(tmp_path / "d", fault="hang", after_loads=2, tally=loads)
    options = ("--workgroup=32,64,128", "--json")
    env = {**driver, "VKBENCH_TIMEOUT": 2}
    outcome = here("run", save_conv(tmp_path / "m.onnx"), *QUICK, *options, env=env, expect=3)
    assert column(outcome, "status") == ["failed"] * 9
    assert all("hung" in reason for reason in column(outcome, "reason"))
    assert loads.stat().st_size == 4  # two probes, one variant and one look at the GPU's health


@pytest.mark.parametrize(("more", "loads", "status"), [((), 6, 0), (("--processes=2",), 4, 3)])
def test_a_driver_that_tires_of_loads(here, tmp_path, more, loads, status):
    """The PowerVR profile loads each variant once to time it, and once to check its layers. If
    asked for more, the first rounds stand."""
    driver = strict_driver.install(tmp_path, fault="lost", after_loads=loads, tally=tmp_path / "n")
    options = ("--profile=pixel10", "--precision=highp,mediump", "--seconds=0.1", *more, "--json")
    outcome = here("run", save_conv(tmp_path / "m.onnx"), *options, env=driver, expect=status)
    assert column(outcome, "status") == ["ok", "ok"]
    assert column(outcome, "rounds") == [6 if more else 12] * 2
    assert ("stopped early" in outcome.stderr) == bool(more)


def test_nothing_supported_is_recorded_and_exits_3(here, tmp_path):
    model = save_conv(tmp_path / "conv.onnx")
    outcome = here("run", model, *QUICK, "--workgroup=65536", "--json", expect=3)
    assert column(outcome, "status") == ["unsupported"] * 3
    assert "Nothing ran" in outcome.stderr


def test_every_model_and_folder_is_checked_before_any_device_work(bench, tmp_path):
    good = save_conv(tmp_path / "good.onnx")
    (tmp_path / "bad.onnx").write_text("not a model")
    no_driver = dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), "/none")
    for arguments, said in [
        (["bad.onnx"], "bad.onnx"),
        (["--profile=pixle10"], "pixel10"),
        (["--results=good.onnx"], "--results"),
    ]:
        outcome = bench("run", good, *arguments, "--json", env=no_driver, expect=2)
        assert said in outcome.stderr and said in outcome.json["error"]
    assert "mesa-vulkan-drivers" in bench("run", good, env=no_driver, expect=3).stderr


def test_build_writes_spirv_for_each_variant_with_no_device(here, tmp_path):
    model = save_conv(tmp_path / "conv.onnx")
    no_driver = dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), "/none")
    options = ("--profile=pixel10", "--out=spv", "--workgroup=32,4096", "--json")
    rows = here("build", model, *options, env=no_driver).json["variants"]
    assert [row["status"] for row in rows] == ["ok", "unsupported"] * 3
    files = {tmp_path / name for row in rows for name in row["files"]}
    assert files == set((tmp_path / "spv").rglob("*.spv"))
    assert len({file.parent for file in files}) == 3
    assert all(file.read_bytes()[:4] == b"\x03\x02\x23\x07" for file in files)


def test_built_in_models_are_labelled_synthetic(here):
    assert "synthetic" in here("models").stdout
    outcome = here("run", "mobilenet_v3_small", *QUICK, "--precision=fp32", "--json")
    assert column(outcome, "synthetic") == [True] and "synthetic weights" in outcome.stderr
