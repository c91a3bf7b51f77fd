import json

import pytest

from reports.analysis.comparison import ComparisonError, compare_runs, compare_variants, is_variant
from reports.render.summary import headlines
from tests.reports.invented import forty, invent, three


def mediump(**columns):
    """highp against a mediump with these columns."""
    fp32, highp, half = three()
    (found,) = compare_variants(invent([fp32, highp, half | columns]), "highp", "mediump")
    return found


def test_the_ratio_is_b_over_a():
    row = mediump().as_json()
    assert row["low"] < 0.86 < row["high"] < 0.88
    assert (row["verdict"], row["snr_cost_db"], row["rounds"]) == ("faster", 6, 24)


@pytest.mark.parametrize(
    ("ms", "words"),
    [
        (8.6, "mediump is 14.0% faster than highp (13.8 to 14.2%), and costs 6 dB."),
        (12, "mediump is 20.0% slower than highp (19.8 to 20.2%), and costs 6 dB."),
        (4, "mediump is 2.50 times as fast as highp (2.50 to 2.51), and costs 6 dB."),
        (30, "mediump takes 3.00 times as long as highp (2.99 to 3.01), and costs 6 dB."),
        (10.01, "mediump is as fast as highp: +0.1% (-0.1 to +0.3%) in time, and costs 6 dB."),
    ],
)
def test_the_answer_in_words(ms, words):
    run = invent([*three()[:2], {"precision": "mediump", "median_ms": ms}], noise=0)
    assert headlines(run) == [f"net on phone: {words}"]


def test_a_wrong_variant_gets_no_figure():
    row = mediump(status="wrong", max_rel_error=float("inf"), snr_db=float("-inf")).as_json()
    assert (row["verdict"], row["ratio"], row["low"], row["high"]) == ("wrong", None, None, None)
    assert "%" not in row["sentence"]
    json.dumps(row, allow_nan=False)


def test_emulated_times_are_no_speedup():
    found = mediump(emulated=True)
    assert (found.verdict, found.as_json()["emulated"]) == ("inconclusive", True)
    assert "costs 6 dB" in found.sentence()
    assert "faster" not in found.sentence()


def test_a_variant_that_did_not_run():
    found = mediump(status="unsupported", median_ms=None)
    assert (found.verdict, found.times) == ("inconclusive", None)
    assert "cannot run" in found.sentence()


def test_redone_and_sustained_rounds_do_not_count():
    conditions = {0: {"redone": True}, 5: {"redone": True}, 23: {"sustained": True}}
    (found,) = compare_variants(invent(three(), conditions=conditions), "highp", "mediump")
    assert found.rounds == 21


def test_pairs_differ_only_as_asked():
    run = invent(forty(), rounds=3)
    found = compare_variants(run, "workgroup=32", "workgroup=64")
    assert len(found) == 8
    assert all(c.a.replace("=32", "=64") == c.b for c in found)
    assert len(compare_variants(run, "buffer", "texture")) == 20  # tiling is n/a on one side
    (one,) = compare_variants(run, "fp32 buffer workgroup=16", "f16,storage=texture,workgroup=64")
    assert (one.a, one.b) == ("fp32 buffer workgroup=16", "f16 texture workgroup=64")


def test_a_variant_against_a_second_copy_of_itself():
    (found,) = compare_variants(invent(three()[1:2] * 2, noise=0.003), "highp", "highp")
    assert found.verdict == "same"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("medium", "Did you mean mediump"),
        ("workgrop=32", "Did you mean workgroup"),
        ("f16", "no 'f16' variant. It has: fp32 buffer"),
        ("fp32,mediump", "precision twice"),
        ("highp", "no two variants"),
    ],
)
def test_bad_variants(text, cause):
    assert is_variant(text)
    with pytest.raises(ComparisonError, match=cause):
        compare_variants(invent(three(), rounds=1), "highp", text)


def test_run_names_are_not_variants():
    assert not any(map(is_variant, ["latest", "previous", "20260101-120000-000-abcdef", ""]))


def test_separate_runs_get_a_wider_interval():
    before = invent(three(driver="1"))
    after = invent([v | {"median_ms": v["median_ms"] * 1.05} for v in three(driver="2")], seed=1)
    found = compare_runs(before, after)
    assert [(c.verdict, c.changed) for c in found] == [("inconclusive", ["driver"])] * 3
    assert all(c.times.half_width > 5 * mediump().times.half_width for c in found)


def test_runs_on_devices_with_different_defaults():
    found = compare_runs(invent(three()), invent(three(device="other", workgroup=32)))
    assert found[0].b == "fp32 workgroup=32 on other"
    assert [c.case_a.precision == c.case_b.precision for c in found] == [True] * 3


def test_runs_with_nothing_in_common():
    with pytest.raises(ComparisonError, match=r"no model.*other on phone"):
        compare_runs(invent(three(), rounds=1), invent(three(model="other"), rounds=1))
