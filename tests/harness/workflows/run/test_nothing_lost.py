"""What was finished outlasts signals, readers that leave, and full disks."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import harness
import reports
from harness.workflows.run import benchmark
from tests.harness.small_models import save_conv

QUICK = ("--device=host", "--quick", "--precision=fp32")
BENCH = (sys.executable, "-m", "harness")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_any_number_of_signals_keeps_what_was_finished(bench, tmp_path, name):
    models = [save_conv(tmp_path / f"{name}.onnx") for name in ("one", "two", "three")]
    running = bench.start("run", *models, *QUICK, "--sustained=0.01", "--json")
    next(line for line in running.stderr if "two: measuring" in line)
    while running.poll() is None and not list(bench.results.glob("reports/*")):
        running.send_signal(getattr(signal, name))
        time.sleep(0.02)
    printed = running.finish(expect=3).json["results"]
    assert [row["status"] for row in printed] == ["ok", "failed", "failed"]
    assert reports.load(bench.results)["median_ms"][0] == printed[0]["median_ms"]
    assert reports.load(bench.results, table="rounds")["sustained"].all()


def test_ctrl_c_in_python_waits_until_the_run_is_stored(tmp_path, monkeypatch):
    def save_run(*arguments, save=benchmark.save_run):
        signal.raise_signal(signal.SIGINT)
        save(*arguments)

    monkeypatch.setattr(benchmark, "save_run", save_run)
    model = save_conv(tmp_path / "m.onnx")
    with pytest.raises(KeyboardInterrupt):
        harness.run(model, device="host", precision="fp32", quick=True, results=tmp_path)
    assert reports.load(tmp_path)["status"].tolist() == ["ok"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_closed_pipe_stops_nothing(tmp_path):
    models = [save_conv(tmp_path / f"{name}.onnx") for name in ("one", "two")]
    reader, writer = os.pipe()
    os.close(reader)
    command = [*BENCH, "run", *models, *QUICK, "--results", tmp_path, "--json"]
    assert subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode == 0
    os.close(writer)
    assert reports.load(tmp_path)["status"].tolist() == ["ok", "ok"]


def on_a_full_disk(folder, *arguments):
    (folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=16k tmpfs small && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *BENCH]
    command += [*arguments, "--results=small", "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 3, done.stderr
    return done


def test_on_a_full_disk_a_night_prints_the_job_that_it_cannot_keep(tmp_path):
    save_conv(tmp_path / "m.onnx")
    (tmp_path / "suite.toml").write_text(
        'devices = ["host"]\nvariants.precision = ["fp32"]\n'
        'budget = {quick = true, control = false}\nmodels = [{path = "m.onnx"}]\n'
    )
    done = on_a_full_disk(tmp_path, "nightly", "suite.toml")
    assert "No space left" in json.loads(done.stdout)["error"] and "| fp32 | ok |" in done.stderr


def test_on_a_full_disk_the_figures_are_printed(tmp_path):
    done = on_a_full_disk(tmp_path, "run", save_conv(tmp_path / "m.onnx"), *QUICK)
    printed = json.loads(done.stdout)
    assert printed["run"] is None and printed["results"][0]["median_ms"] > 0
    assert "No space left" in printed["errors"][0] and "median ms" in done.stderr


def test_output_that_a_full_disk_refuses_is_a_failure():
    script = 'exec "$@" --version >/dev/full'
    done = subprocess.run(["sh", "-c", script, "sh", *BENCH], capture_output=True, check=False)
    assert (done.returncode, b"the disk is full" in done.stderr) == (3, True)
