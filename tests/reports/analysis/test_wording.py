"""Reports say only what was seen."""

import pytest

from reports.analysis import wording
from reports.analysis.findings import findings
from tests.reports.invented import invent, three
from tests.reports.render.test_report import Report

SAME = {"median_ms": 10.0, "snr_db": 50.0, "max_rel_error": 0.01, "mediump_honoured": False}
CLASSES = {"max_rel_error": None, "snr_db": None, "top1_agreement": 1.0}
SCORED = {"dataset": "val", "dataset_size": 100, "top1": 1.0}


def pair(both, mediump):
    given = SAME | both
    return invent([given | {"precision": "highp"}, given | {"precision": "mediump"} | mediump])


@pytest.mark.parametrize(
    ("both", "mediump", "ending"),
    [
        ({}, {}, "and costs no accuracy."),
        ({"status": "imprecise"}, {}, "1.0e-02 against 1.0e-02, which is over the error budget."),
        ({}, {"status": "wrong"}, "so there is no speed-up figure."),
        ({}, {"status": "unchecked"}, "and its accuracy is not checked."),
        ({"status": "unchecked"}, {"status": "ok"}, "(the other's is not checked)."),
        ({}, {"max_rel_error": 0.04}, "has an error of 4.0e-02 against 1.0e-02."),
        (SCORED, {"top1": 0.81}, "1.0e-02, with 19 fewer of 100 samples right."),
        ({"top1_agreement": 1.0}, {"top1_agreement": 0.5}, "02, with 50% of classes agreeing."),
        (CLASSES, {"top1_agreement": 4095 / 4096}, "on 99.97% of its outputs against 100%."),
    ],
)
def test_no_accuracy_is_lost_only_if_no_measure_shows_a_loss(both, mediump, ending):
    (found,) = findings(pair(both, mediump))
    assert found.answer().endswith(ending)


@pytest.mark.parametrize(
    ("mediump", "ignored"),
    [({}, True), ({"snr_db": 49.999}, False), ({"emulated": True}, False)],
)
def test_mediump_is_called_ignored_only_beside_highps_outputs(mediump, ignored):
    (found,) = findings(pair({}, mediump))
    said = " ".join(found.context())
    assert ("ignores mediump" in said) == ("--emulate-mediump" in said) == ignored


def test_classes_are_shown_as_a_share_that_agrees(tmp_path):
    report = Report(pair(CLASSES, {"top1_agreement": 4095 / 4096}), tmp_path)
    for text in (report.page, report.summary, report.charts["error"]):
        assert "100% agree" in text and "99.97% agree" in text
    assert wording.share(1 - 1e-9) == "99.99%"


def test_an_unchecked_result_shows_no_error(tmp_path):
    report = Report(pair({"status": "unchecked"}, {}), tmp_path)
    assert "Unchecked: highp, mediump." in report.summary and "50.0" not in report.summary
    assert not {"error", "tradeoff"} & set(report.charts)


def test_a_stored_gpu_time_far_above_the_wall_time_is_not_shown(tmp_path):
    run = pair({"gpu_ms": 520.0}, {})
    run.samples["gpu_ms"] = 52 * run.samples["wall_ms"]
    report = Report(run, tmp_path)
    assert "| 520 |" not in report.summary and "52.0 times the wall time" in report.summary
    assert "layers" not in report.charts


@pytest.mark.parametrize(("ms", "verdict"), [(4.3, "faster"), (9.5, "slower")])
def test_the_answer_says_whether_int8_beats_the_best_float(ms, verdict):
    (found,) = findings(invent([*three(), {"precision": "int8", "median_ms": ms}]))
    assert found.answer().startswith("int8 ")
    assert (found.main.verdict, found.main.a) == (verdict, "mediump")
    assert "mediump had the lowest time of the float precisions." in found.context()
    assert found.mediump[0].sentence() in found.context()
