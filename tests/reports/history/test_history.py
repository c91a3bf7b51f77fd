"""bench history and bench accept, on invented nights."""

import os
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from tests.reports.history.nights import FIRST, noisy, save_nights, states

STEP = noisy((10, 10), (5, 12))
FLAT = noisy((15, 10), seed=1)


def later(old, new):
    return [old] * 10 + [new] * 5


def test_each_metric_is_tracked_and_the_worst_comes_first(cli, root):
    save_nights(
        root,
        {"model": "calm", "median_ms": FLAT},
        {"model": "faster", "median_ms": noisy((10, 10), (5, 8))},
        {"model": "slower", "median_ms": STEP},
        {"model": "fatter", "memory_bytes": later(1000, 1500)},
        {"model": "rougher", "max_rel_error": later(1e-3, 4e-3)},
        {"model": "lost", "status": ["ok"] * 14 + ["failed"]},
        {"model": "broken", "status": ["ok"] * 14 + ["wrong"]},
        {"model": "dropped", "median_ms": STEP[:-1]},
    )
    found = cli("history", "--json").json
    assert list(states(found).items()) == [
        ("broken", "wrong"),
        ("lost", "missing"),
        ("rougher", "regressed"),
        ("fatter", "regressed"),
        ("slower", "regressed"),
        ("faster", "improved"),
        ("calm", "steady"),
        ("dropped", "idle"),
    ]
    changes = {one["model"]: one for one in found["changes"] if one["state"] == "open"}
    for model, metric, ratio in (("rougher", "error", 4), ("fatter", "memory", 1.5)):
        assert (changes[model]["metric"], round(changes[model]["ratio"], 6)) == (metric, ratio)
    assert changes["slower"]["started"] == FIRST.replace(day=11).isoformat()
    assert changes["slower"]["commits"] == "c9..c10"
    assert [one["commits"] for one in found["problems"]] == ["c13..c14"] * 2
    suite = ElementTree.parse(root / "history/junit.xml").getroot()[0]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["8", "5", "1"]
    assert list(states(cli("history", "--model", "SLOW", "--json").json)) == ["slower"]


def test_the_control_and_the_marks_say_whose_change_it_is(cli, root):
    slower = {"median_ms": STEP, "control": "pin"}
    save_nights(
        root,
        {**slower, "model": "shader", "control_ms": FLAT, "shader_hash": later("a", "b")},
        {**slower, "model": "library", "control_ms": FLAT, "runtime_files_hash": later("a", "b")},
        {**slower, "model": "driver", "control_ms": STEP, "driver": later("1", "2")},
        {**slower, "model": "lenient", "control_ms": STEP, "thresholds": '{"fail_on_phone":false}'},
        {"model": "tuned", "median_ms": STEP, "tuning": later("", "t")},
        {"model": "updated", "median_ms": STEP, "os_build": later("16", "17")},
        # The phone gained what the new model lost.
        {
            "model": "masked",
            "median_ms": FLAT,
            "control": "pin",
            "control_ms": noisy((10, 10), (5, 8)),
            "model_hash": later("a", "b"),
        },
    )
    changes = cli("history", "--json").json["changes"]
    assert {one["model"]: (one["cause"], one["state"], *one["suspects"]) for one in changes} == {
        "shader": ("us", "open", "shaders"),
        "library": ("us", "open", "runtime model, libraries or command"),
        "driver": ("phone", "open", "driver"),
        "lenient": ("phone", "tolerated"),
        "tuned": ("us", "open", "tuning"),
        "updated": ("phone", "open", "OS build"),
        "masked": ("us", "open", "model file"),
    }


def test_every_metric_that_regressed_is_in_the_table(cli, root):
    worse = {"memory_bytes": later(1000, 1500), "top1": later(0.8, 0.6), "dataset_size": 100}
    chance = {"model": "chance", "top1": later(0.8, 0.79), "dataset_size": 100}
    save_nights(root, {"median_ms": later(10.0, 20.0), **worse}, chance)
    assert states(cli("history", "--json").json) == {"net": "regressed", "chance": "steady"}
    row = (root / "history/summary.md").read_text("utf-8").split("| regressed")[1].replace("\\", "")
    assert all(said in row for said in ("latency +100.0%", "memory +50.0%", "accuracy -25.0%"))


def test_a_quantized_model_may_round_a_tie_the_other_way(cli, root):
    errors = {"tie": later(1e-7, 1.4e-2), "worse": later(1.4e-2, 0.2)}
    series = ({"model": m, "max_rel_error": e, "rounds_to_codes": True} for m, e in errors.items())
    save_nights(root, *series)
    assert states(cli("history", "--json").json) == {"tie": "steady", "worse": "regressed"}


def test_a_warm_night_is_judged_against_the_control_or_not_at_all(cli, root):
    warm = {"throttled": later(False, True), "median_ms": later(10.0, 20.0)}
    pinned = {**warm, "control": "pin", "control_ms": later(10.0, 20.0)}
    save_nights(
        root,
        {**pinned, "model": "heat"},
        {**pinned, "model": "slowed", "median_ms": later(10.0, 60.0)},
        {**pinned, "model": "fatter", "memory_bytes": later(1000, 1500)},
        {**warm, "model": "rougher", "max_rel_error": later(1e-3, 4e-3)},
        {**warm, "model": "no control"},
        {**pinned, "model": "new control", "control": ["old"] * 14 + ["pin"]},
    )
    found = cli("history", "--json").json
    assert states(found) == {
        "heat": "steady",
        **dict.fromkeys(("slowed", "fatter", "rougher"), "regressed"),
        **dict.fromkeys(("no control", "new control"), "unjudged"),
    }
    (slowed,) = (one for one in found["changes"] if one["metric"] == "latency")
    assert (slowed["relative"], round(slowed["ratio"], 6)) == (True, 3)
    assert ElementTree.parse(root / "history/junit.xml").getroot()[0].get("errors") == "2"


def test_a_second_night_fails_unless_the_control_moved_with_it_for_no_known_reason(cli, root):
    slow = {"median_ms": [10.0, 30.0], "control": "pin", "control_ms": [10.0, 30.0]}
    save_nights(
        root,
        {**slow, "model": "busy"},
        {**slow, "model": "driver", "driver": ["1", "2"]},
        {**slow, "model": "ours", "control_ms": 10.0},
    )
    found = states(cli("history", "--json").json)
    assert found == {"busy": "tolerated", "driver": "regressed", "ours": "regressed"}


def test_an_accepted_flap_passes_until_it_gets_worse(cli, root):
    save_nights(root, {"median_ms": [10.0] * 4 + [30.0, 10.0] * 3})
    assert states(cli("history", "--json").json) == {"net": "regressed"}
    cli("accept", "--all")
    save_nights(root, {"median_ms": [30.0, 10.0, 30.0]}, start=10)
    assert states(cli("history", "--json").json) == {"net": "accepted"}
    save_nights(root, {"median_ms": [90.0], "attempt": 1}, start=13)
    assert states(cli("history", "--json").json) == {"net": "regressed"}


def test_a_new_model_is_blamed_for_its_layers_and_only_edited_shaders_for_theirs(cli, root):
    both = {"median_ms": STEP, "model_hash": later("a", "b"), "shader_hash": later("a", "b")}
    # The new layer takes an old one's name, as when an exporter numbers them.
    old = [("conv0", 100, 1.0), ("conv1", 200, 2.0)]
    new = [("conv0", 100, 1.5), ("conv1", 900, 9.0), ("conv2", 200, 2.0)]
    save_nights(
        root,
        {**both, "shader_source_hash": "a"},
        {**both, "model": "edited", "shader_source_hash": later("a", "b")},
        {**both, "model": "faster", "median_ms": later(10.0, 5.0)},
        layers=later(old, new),
    )
    found = cli("history", "--json").json
    changes = {one["model"]: one for one in found["changes"]}
    assert changes["net"]["suspects"] == ["model file"]
    assert changes["edited"]["suspects"] == ["model file", "shaders"]
    assert changes["net"]["new_layers"] == "conv1 (conv), with 9.00 ms in all"
    assert changes["net"]["layer"] == ""
    assert states(found)["faster"] == "changed"


def test_other_kinds_of_result_never_join_a_phones_series(cli, root):
    save_nights(root, {"median_ms": FLAT})
    slow = {"median_ms": [30.0] * 5}
    kinds = [
        {"emulated": True},
        {"quick": True},
        {"suite": ""},
        {"serial": "58XYZ0002"},
        {"host": True, "rehearsal": True, "profile": "pixel10"},
    ]
    save_nights(root, *(slow | kind for kind in kinds), start=15)
    found = cli("history", "--json").json
    assert sorted(one["nights"] for one in found["series"]) == [5] * 5 + [15]
    assert found["changes"] == []


def test_an_accepted_regression_is_the_baseline_for_the_next(cli, root):
    save_nights(root, {"median_ms": STEP}, {"model": "other", "median_ms": STEP})
    assert "Did you mean net?" in cli("accept", "nett", expect=2).stderr
    cli("accept", "net", "--reason", "the price of a fix")
    save_nights(root, *({"model": m, "median_ms": STEP[10:]} for m in ("net", "other")), start=15)
    assert states(cli("history", "--json").json) == {"net": "accepted", "other": "regressed"}

    save_nights(root, {"median_ms": noisy((5, 15))}, start=20)
    old, new = cli("history", "--model", "net", "--json").json["changes"]
    assert old["sentence"].endswith("Accepted: the price of a fix")
    assert (new["state"], round(new["ratio"] * 12)) == ("open", 15)


def test_an_accepted_wrong_result_passes_only_while_it_lasts(cli, root):
    save_nights(root, {"status": ["ok", "wrong"]})
    cli("accept", "--all")
    save_nights(root, {"status": ["wrong"]}, start=2)
    assert states(cli("history", "--json").json) == {"net": "accepted"}
    save_nights(root, {"status": ["ok", "wrong"]}, start=3)
    assert states(cli("history", "--json").json) == {"net": "wrong"}


def test_a_damaged_run_is_named_and_the_rest_loads(cli, root):
    save_nights(root, {"median_ms": FLAT[:4]})
    damaged = sorted(root.glob("runs/*"))[1]
    os.truncate(damaged / "results.parquet", 100)
    outcome = cli("history", "--json")
    assert damaged.name in outcome.stderr
    assert outcome.json["series"][0]["nights"] == 3


def test_the_pages_keep_text_as_text_and_serials_to_themselves(cli, root):
    name = "<img src=x>|[a](b) \x1b"
    reason = "Phone 58XYZ0001 is gone <script>. Attached:\n  77ABC: Pixel 9"
    save_nights(
        root,
        {"model": name, "status": ["ok", "failed"], "reason": reason, "tags": name},
        {"device": "Pixel 10 (58XYZ0001)", "suite": "", "driver": ["a", name]},
    )
    cli("history", "--out", "public")
    files = {path.name: path.read_text("utf-8") for path in (root.parent / "public").iterdir()}
    files["summary.md"] = MarkdownIt("gfm-like", {"linkify": False}).render(files["summary.md"])
    assert "is gone" in ElementTree.fromstring(files["junit.xml"]).find(".//failure").text
    assert len(files) == 5
    for text in files.values():
        assert not [bad for bad in ("<img", "<script", '"b"', "58XYZ", "77ABC") if bad in text]
