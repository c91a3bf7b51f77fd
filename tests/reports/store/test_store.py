import json
import os
import random
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reports
from reports.store import StoreError, StoreWarning, find_run, list_runs, open_run, save_run, schema
from tests.reports.invented import invent, three


def stored(root):
    return save_run(root, invent(three(), rounds=3))


def test_a_run_comes_back_as_it_was_saved(tmp_path):
    run = invent([*three(mediump_honoured=True), {"precision": "f16", "status": "unsupported"}])
    save_run(tmp_path, run)
    back = open_run(tmp_path)
    assert back.id == run.id
    for table in schema.TABLES:
        pd.testing.assert_frame_equal(getattr(back, table), getattr(run, table))
    assert [row.mediump_honoured for row in schema.records("results", back.results)] == [
        *[True] * 3,
        None,
    ]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.builds(
            schema.ResultRow,
            case=st.integers(0, 99),
            started=st.just(datetime(2026, 1, 1, tzinfo=UTC)),
            memory_bytes=st.none() | st.integers(0, 2**40),
            snr_db=st.none() | st.floats(allow_nan=False),
            highp_demoted=st.none() | st.booleans(),
            serial=st.none() | st.text(),
        ),
        max_size=3,
    )
)
def test_rows_survive_being_a_frame(rows):
    assert schema.records("results", schema.frame("results", rows)) == rows


def test_a_misspelt_column_is_not_dropped_silently(tmp_path):
    run = invent(three(), rounds=1)
    run.results["meadian_ms"] = 1.0
    with pytest.raises(ValueError, match="meadian_ms"):
        save_run(tmp_path, run)


def test_a_stored_run_is_never_replaced(tmp_path):
    run = invent(three(), rounds=1)
    save_run(tmp_path, run)
    with pytest.raises(StoreError, match="already exists"):
        save_run(tmp_path, run)


def test_copying_folders_merges_stores(tmp_path):
    ours, theirs = stored(tmp_path / "a"), stored(tmp_path / "b")
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    shutil.copytree(theirs, ours.with_name(f"{theirs.name} copy"))
    for table, rows in (("results", 3), ("samples", 27), ("rounds", 3), ("layers", 9)):
        counts = reports.load(tmp_path / "a", table=table)["run"].value_counts()
        assert counts.to_dict() == {ours.name: rows, theirs.name: rows}


def flip_a_byte(folder):
    path = folder / "results.parquet"
    column = pq.read_metadata(path).row_group(0).column(0)
    data = bytearray(path.read_bytes())
    data[column.dictionary_page_offset + column.total_compressed_size - 1] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "results.parquet").unlink(), "results.parquet is missing"),
        (lambda folder: os.truncate(folder / "results.parquet", 500), "unreadable"),
        (flip_a_byte, "unreadable"),
        (lambda folder: pq.write_table(pa.table({"x": [1]}), folder / "results.parquet"), "lacks"),
        (lambda folder: (folder / "run.json").unlink(), "run.json"),
        (lambda folder: (folder / "run.json").write_text("[]"), "run.json"),
        (lambda folder: (folder / "run.json").write_text('{"format": 2, "run": ""}'), "upgrade"),
    ],
)
def test_an_unreadable_run_is_named_and_the_rest_loads(tmp_path, damage, cause):
    good, bad = stored(tmp_path), stored(tmp_path)
    damage(bad)
    with pytest.warns(StoreWarning, match=f"{bad.name}.*{cause}"):
        assert set(reports.load(tmp_path)["run"]) == {good.name}
    with pytest.raises(StoreError, match=bad.name):  # never an older run passed off as the latest
        open_run(tmp_path)


def test_columns_of_earlier_and_later_releases(tmp_path):
    path = stored(tmp_path) / "results.parquet"
    table = pq.read_table(path).drop_columns(["quick", "warmup_ms"])
    pq.write_table(table.append_column("not_invented_yet", pa.array([1, 2, 3])), path)
    results = reports.load(tmp_path)
    assert list(results["quick"]) == [False] * 3
    assert results["warmup_ms"].isna().all()


def test_naming_a_run(tmp_path):
    with pytest.raises(StoreError, match="no results"):
        find_run(tmp_path)
    first, second = stored(tmp_path), stored(tmp_path)
    assert find_run(tmp_path) == find_run(tmp_path, "latest") == second
    for name in ("previous", first.name, first.name[:-1], first.name[-6:], str(first)):
        assert find_run(tmp_path, name) == first
    with pytest.raises(StoreError, match="matches 2 runs"):
        find_run(tmp_path, "2")
    with pytest.raises(StoreError, match="Did you mean latest"):
        find_run(tmp_path, "lastest")
    with pytest.raises(StoreError, match="Choose from results"):
        reports.load(tmp_path, table="sample")


def test_a_file_in_place_of_the_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Cannot store"):
        stored(tmp_path / "file")
    with pytest.raises(StoreError, match="Cannot read"):
        reports.load(tmp_path / "file")


KILLS = int(os.environ.get("STORE_KILLS", 15))
# Forks pairs of writers and kills them mid-flight. Each prints the runs that it finished.
KILLED_WRITERS = """
import json, os, signal, sys, time
from pathlib import Path
from reports.store import new_run_id, save_run
from tests.reports.invented import invent, three

run = invent(three(), rounds=3)
for delay in json.loads(sys.argv[2]):
    before = len(list(Path(sys.argv[1]).glob("runs/*")))
    writers = []
    for _ in range(2):
        if (pid := os.fork()) == 0:
            for _ in range(50):
                run.id = run.results["run"] = new_run_id()
                os.write(1, f"{save_run(Path(sys.argv[1]), run).name}\\n".encode())
            os._exit(0)
        writers.append(pid)
    while len(list(Path(sys.argv[1]).glob("runs/*"))) == before:
        time.sleep(0.001)
    time.sleep(delay)
    for pid in writers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
"""


def test_killed_writers_lose_no_finished_run_and_show_no_partial_one(tmp_path, pytestconfig):
    rng = random.Random(0)
    delays = json.dumps([rng.uniform(0, 0.04) for _ in range(KILLS)])
    finished = subprocess.run(
        [sys.executable, "-c", KILLED_WRITERS, tmp_path, delays],
        cwd=pytestconfig.rootpath,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=120,
    ).stdout.split()
    assert finished
    assert set(finished) <= set(list_runs(tmp_path))
    for name in list_runs(tmp_path):
        assert len(open_run(tmp_path, name).samples) == 27
