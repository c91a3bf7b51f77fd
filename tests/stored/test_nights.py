import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import reports
from backend.runner.local import start_local
from harness.tunings.files import read_tunings
from harness.workflows.nightly.assignments import Assignment, job_name
from harness.workflows.nightly.job import Station
from harness.workflows.nightly.journal import open_journal
from harness.workflows.nightly.suite import load_suite
from reports import store
from reports.history.acceptance import load_acceptances
from reports.history.standing import load_standings
from tests.stored.golden import GOLDEN

FINISHED, KILLED = "20270104-170130-964-3bb385", "20270104-170147-956-c95fb6"
# For each model: its job on each of its devices, its name in a journal, and its controls' prefixes.
KEYS = {
    "small": (
        "b7dd191cd9ae 9c94c7f6e659 c0590182b42f ec05cc7279a4 287452f9e9b6",
        "e7ab8d85a067-0 853e328d3beb 83e5ed1001b5",
    ),
    "every axis": (
        "71c040852113 053b6572a831 5600ce1759ce f823c0e60447 44ed5b21af8a",
        "f24c5459f827-0 fa4131cb3564 fa4131cb3564",
    ),
    "defaults written out": (
        "1f502887e46d f24b4fcd3730 412d8bfef773 5da368bba4a0 d10ed3176453",
        "b40e33767d55-0 ecb5565fcd30 8bcb98622a25",
    ),
}


def test_a_suite_keeps_the_names_of_its_jobs_and_controls():
    phone = Station("Pixel 10", "2B121FDH3000AB", "usb", "any")
    by_file, found = replace(phone, profile="/lab/mine.toml"), {}
    for entry in load_suite(GOLDEN / "keys.toml").entries:
        jobs = (job_name(entry, choice) for choice in (*entry.devices, by_file.profile))
        plain, chosen = Assignment(entry, phone, ""), Assignment(entry, by_file, "")
        found[entry.name] = (
            " ".join(jobs),
            f"{plain.name} {plain.control_prefix} {chosen.control_prefix}",
        )
    assert found == KEYS


def test_the_next_night_continues_each_series_with_its_control_and_tuning(bench):
    shutil.copytree(GOLDEN, bench.folder, dirs_exist_ok=True)
    root, tuning = bench.results, as_if_tuned_here(bench.folder / "bench-tunings")
    killed = store.read_run(next(root.glob("nights/lab/runs/*")))
    pins = {path: path.read_bytes() for path in root.glob("controls/*")}

    # This machine may be slower than the one that stored the first night, which is status 1.
    assert bench("nightly", "suite.toml", expect=None).returncode in (0, 1)

    (tonight,) = set(store.list_runs(root)) - {FINISHED, KILLED}
    kept = store.read_run(root / "runs" / KILLED)
    pd.testing.assert_frame_equal(kept.results, killed.results.assign(run=KILLED))
    pd.testing.assert_frame_equal(kept.samples, killed.samples)
    series = {one.series.id: one.series for one in load_standings(root)}
    nights = {name: len(one) for name, one in series.items()}
    assert nights == {"0c0fb55997": 3, "ebfd079595": 3, "43c4a26009": 3, "945dd6955b": 2}
    for one in series.values():
        assert (one.latest.run, one.latest.status) == (tonight, "ok")
        assert len(set(one["control"])) == len(set(one["job"])) == 1
        assert one.latest.control_ms > 0
    assert {path: path.read_bytes() for path in root.glob("controls/*")} == pins
    assert series["945dd6955b"].latest.tuning == tuning.id
    assert len(reports.load(root, FINISHED)) == 4
    (acceptance,) = load_acceptances(root)["0c0fb55997", "latency"]
    assert acceptance.reason == "Android 17"
    assert acceptance.since == series["0c0fb55997"].started(0)


def as_if_tuned_here(folder):
    (path,) = folder.iterdir()
    with start_local() as runner:
        gpu, tuning = runner.probe(), json.loads(path.read_text())
    tuning["key"] |= {"gpu": gpu.name, "driver": gpu.driver}
    path.write_text(json.dumps(tuning))
    return read_tunings(folder)[path]


@pytest.mark.parametrize("spoilt", ["night.json", "runs/067433cac2ee-0/run.json"])
def test_an_unfinished_night_that_cannot_be_read_is_kept(tmp_path, spoilt):
    nights = shutil.copytree(GOLDEN / "bench-results/nights", tmp_path / "nights")
    path = nights / "lab" / spoilt
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with open_journal(tmp_path, "lab", "id", "basis", fresh=False) as journal:
        assert not journal.done
    (kept,) = nights.glob("unreadable-*/**/results.parquet")
    assert kept.read_bytes() == next(GOLDEN.rglob("nights/**/results.parquet")).read_bytes()
