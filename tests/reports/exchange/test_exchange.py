"""bench export and bench import."""

import csv
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reports
from reports.exchange.cells import defuse, restore
from tests.reports.history.nights import noisy, save_nights, states

HEADER = "started,model,device,precision,median_ms\n"
CLEAN = (
    f"{HEADER}2026-03-04 02:00,café,Pixel 10,highp,1234.5\n2026-03-14 02:00,b,Pixel 9,fp32,0.25\n"
)
SAVED = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,\r\n",
    "pasted": CLEAN.replace(",", "\t").replace("Pixel ", "Pixel\xa0"),
    "german": "Started;Model;Device;Precision;Median (ms)\n"
    "04.03.2026 02:00;café;Pixel 10;highp;1.234,5\n14.03.2026 02:00;b;Pixel 9;FP32;0,25\n",
    "american": f"Our results\n\n{HEADER}"
    '3/4/2026 2:00 AM,café,Pixel 10,highp,"1,234.50"\n3/14/26 2:00,b,Pixel 9,fp32,2.5E-01\n',
    "zones": CLEAN.replace("04 02:00", "04T03:00+01:00").replace(
        "2026-03-14 02:00", "46095.083333"
    ),
}


def imported(cli, text, *options, expect=0):
    Path("old.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("import", "old.csv", *options, expect=expect)


@pytest.mark.parametrize("kind", SAVED)
def test_a_sheet_imports_the_same_however_it_was_saved(cli, root, kind):
    imported(cli, SAVED[kind])
    assert reports.load(root)[HEADER.strip().split(",")].to_numpy().tolist() == [
        [pd.Timestamp("2026-03-04 02:00Z"), "café", "Pixel 10", "highp", 1234.5],
        [pd.Timestamp("2026-03-14 02:00Z"), "b", "Pixel 9", "fp32", 0.25],
    ]
    assert imported(cli, CLEAN, "--json").json["added"] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "2026-03-15,b,P,fp32,fast", "row 4: median_ms 'fast' is not a number"),
        (CLEAN + "2026-03-15,b,P,fp32,-1", "row 4: median_ms '-1' is not a time above 0"),
        (CLEAN + "2026-03-15,b,P,fp32,", "row 4: median_ms has no value"),
        (CLEAN + "2026-03-15,b,P,fp32,1,5", "row 4: it has more cells"),
        (CLEAN + "2026-03-15,,P,fp32,1", "row 4: model has no value"),
        (CLEAN + '2026-03-15,"b,P,fp32,1', "row 4: its quoting is broken"),
        (CLEAN + "03/04/2026,b,P,fp32,1", "row 4: started '03/04/2026' could start with the day"),
        (HEADER + '2026-03-15,b,P,fp32,"1,234"', "row 2: median_ms '1,234' could have a decimal"),
        (CLEAN.replace("median_ms", "median"), "no median_ms column, though there is 'median'"),
        (CLEAN.encode("cp1252"), "row 2: this is not UTF-8"),
        (HEADER, "no rows"),
    ],
)
def test_a_bad_sheet_is_refused_whole(cli, root, text, cause):
    assert cause in imported(cli, text, expect=2).stderr
    assert not root.exists()


def test_options_settle_what_a_sheet_leaves_open(cli, root):
    imported(cli, HEADER + '03/04/2026,b,P,fp32,"1,234"', "--dates", "dmy", "--decimal", ",")
    (row,) = reports.load(root).itertuples()
    assert (row.started.month, row.median_ms) == (4, 1.234)


def test_nights_continue_an_imported_history(cli, root):
    old = [f"2026-02-{n:02},net,pixel10,highp,{ms}\n" for n, ms in enumerate(noisy((20, 10)), 1)]
    imported(cli, HEADER + "".join(old))
    save_nights(root, {"median_ms": noisy((5, 12))})
    (series,) = cli("history", "--json").json["series"]
    assert (series["nights"], series["state"]) == (25, "regressed")


@pytest.mark.parametrize("file", ["all.csv", "all.parquet"])
def test_an_export_comes_back_as_it_was(cli, root, file):
    save_nights(
        root,
        {"model": "=1+1", "median_ms": noisy((8, 10), (5, 12)), "serial": "007", "commit": "12e3"},
        {"model": "b;@x", "status": ["ok"] * 12 + ["failed"], "reason": '-a "b"\nc'},
    )
    cli("export", file)
    assert cli("import", file, "--json").json["added"] == 0
    cli("import", file, "--results", "copy")
    ours, theirs = (cli("history", "--json", "--results", one).json for one in (root, "copy"))
    for key in ("series", "changes", "problems"):
        assert ours[key] == theirs[key] != []


def test_no_exported_cell_is_a_formula(cli, root):
    save_nights(root, {"model": ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "\uff1da"]})
    cli("export", "all.csv")
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["model"][0] for row in csv.DictReader(file)] == ["'"] * 7


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.text("'=+-@\t a"))
def test_defusing_is_undone_exactly(text):
    assert restore(defuse(text)) == text
    assert not defuse(text).lstrip().startswith(tuple("=+-@"))


def test_trackers_get_the_latest_nights_right_results(cli, root):
    timed = {"median_ms": [9.0, 2.0], "low_ms": 1.5, "high_ms": 2.5}
    save_nights(root, timed, {**timed, "model": "broken", "status": "wrong"})
    cli("export", "github.json")
    cli("export", "bencher.json", "--format", "bencher")
    name = "net on Pixel 10, highp buffer workgroup=64 robust=off"
    assert json.loads(Path("github.json").read_text()) == [
        {"name": f"{name}: latency", "unit": "ms", "value": 2.0, "range": "± 0.5"}
    ]
    assert json.loads(Path("bencher.json").read_text()) == {
        name: {"latency": {"value": 2e6, "lower_value": 1.5e6, "upper_value": 2.5e6}}
    }


def test_a_store_merges_with_its_acceptances_and_without_its_damage(cli, root):
    theirs = Path("theirs")
    save_nights(theirs, {"status": ["ok", "ok", "wrong"]})
    cli("accept", "--all", "--results", theirs)
    damaged = min(theirs.glob("runs/*"))
    os.truncate(damaged / "samples.parquet", 10)
    first, second = (cli("import", theirs, "--json").json for _ in range(2))
    assert (first["added"], second["added"], second["known"]) == (2, 0, 2)
    assert damaged.name in first["warnings"][0]
    assert states(cli("history", "--json").json) == {"net": "accepted"}


def test_rows_that_come_back_through_another_store_are_not_added_again(cli, root):
    save_nights(root, {"status": ["ok", "ok"]})
    cli("export", "ours.csv")
    cli("import", "ours.csv", "--results", "theirs")
    assert cli("import", "theirs", "--json").json["added"] == 0
    assert len(reports.load(root)) == 2


@pytest.mark.parametrize("order", [("all.csv", "theirs"), ("theirs", "all.csv")])
def test_a_store_and_its_own_table_give_each_row_once(cli, root, order):
    odd = {"model": "cafe\u0301\xa02 ", "status": ["ok", "failed", "ok"]}
    save_nights(Path("theirs"), {"median_ms": noisy((3, 10))}, odd)
    cli("export", "all.csv", "--results", "theirs")
    for source in order:
        cli("import", source)
    pd.testing.assert_frame_equal(reports.load(root), reports.load("theirs"))
    ours, theirs = (cli("history", "--json", "--results", one).json for one in (root, "theirs"))
    assert ours["series"] == theirs["series"]
