"""Every release must read what the first one stored.

store_v1 holds two runs that `bench run` 0.1.0 wrote for a virtual phone, whose GPU is lavapipe:
one that got hot, then a sustained one with emulated mediump. Never regenerate or edit it.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import reports
from reports.store import schema

STORE = Path(__file__).with_name("store_v1")
HOT, SUSTAINED = "20270102-174912-028-28cc6c", "20270102-174944-222-52ec2e"


@pytest.mark.parametrize("table", schema.TABLES)
def test_no_column_has_been_dropped_or_retyped(table):
    stored = pq.read_table(STORE / "runs" / HOT / f"{table}.parquet")
    assert stored.num_rows > 0
    assert schema.conform(table, stored).select(stored.column_names).equals(stored)


def test_it_loads():
    results = reports.load(STORE)
    assert list(results["run"]) == [HOT] * 3 + [SUSTAINED] * 2
    assert list(results["median_ms"].round(1)) == [31.2, 19.5, 19.1, 18.9, 30.2]
    assert list(results["emulated"]) == [False] * 4 + [True]
    assert reports.load(STORE, HOT, "rounds")["redone"].sum() == 1


def test_it_compares_and_reports(bench):
    shutil.copytree(STORE, bench.results)
    (row,) = bench("compare", "fp32", "highp", "--run", HOT, "--json").json["comparisons"]
    assert (row["verdict"], row["rounds"]) == ("faster", 12)
    assert row["low"] < 19.5 / 31.2 < row["high"]
    for run, words in ((HOT, "1 round was discarded and redone"), (SUSTAINED, "Sustained for 4")):
        page = Path(bench("report", run, "--json").json["report"]).read_text(encoding="utf-8")
        assert words in page
        assert "not the GPU of the pixel10 profile" in page
