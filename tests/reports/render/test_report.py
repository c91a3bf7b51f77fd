import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from reports.render.html import write_report
from reports.store import StoreError
from tests.reports.invented import invent, three

AWKWARD = "a $x^$ <b>_c_</b> | [d](e) & 模型\x01/.."


class Report:
    def __init__(self, run, folder, **options):
        self.folder = folder
        self.page = write_report(run, folder, **options).read_text(encoding="utf-8")
        self.summary = (folder / "summary.md").read_text(encoding="utf-8")
        self.charts = {
            path.stem.rpartition("-")[2]: " ".join(
                " ".join(ElementTree.parse(path).getroot().itertext()).split()
            )
            for path in folder.glob("charts/*.svg")
        }


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    """A rehearsal that got hot half way."""
    conditions = {number: {"skin_c": 30.0 + number, "throttled": False} for number in range(24)}
    conditions[10] |= {"redone": True, "throttled": True, "slowdown": 1.5}
    conditions[11] |= {"waited_s": 12.0, "wait_reason": "too hot"}
    flags = {"host": True, "rehearsal": True, "synthetic": True, "mediump_honoured": False}
    run = invent(three(profile="pixel10", **flags), conditions=conditions)
    return Report(run, tmp_path_factory.mktemp("report"), png=True)


def test_every_chart_comes_as_svg_and_png(rehearsal):
    names = {"speedup", "latency", "error", "tradeoff", "distribution", "layers", "conditions"}
    assert set(rehearsal.charts) == set(re.findall('data-chart="(.+?)"', rehearsal.page)) == names
    for path in rehearsal.folder.glob("charts/*.svg"):
        with Image.open(path.with_suffix(".png")) as image:
            assert image.width > 700


def test_labels_go_wherever_the_figures_go(rehearsal):
    for text in (rehearsal.page, rehearsal.summary, *rehearsal.charts.values()):
        assert "rehearsal of pixel10 on the host, not a phone" in text
        assert "synthetic weights" in text
    assert "not a phone" in (rehearsal.folder / "trace.json").read_text()
    for text in (rehearsal.page, rehearsal.summary, rehearsal.charts["speedup"]):
        assert "a mediump test shader in full precision, but" in text


def test_waits_and_redos_are_visible(rehearsal):
    for text in (rehearsal.page, rehearsal.summary):
        assert "Waited 12.0 s for the device (too hot). 1 round was discarded and redone." in text
    assert {"waiting", "redone", "throttled", "skin"} <= set(rehearsal.charts["conditions"].split())
    assert "<dt>Temperature, skin</dt><dd>30.0 to 53.0 °C</dd>" in rehearsal.page
    assert "<dt>Screen</dt><dd>unknown</dd>" in rehearsal.page


def test_layers_have_their_rates_in_order_of_movement(rehearsal):
    chart = rehearsal.charts["layers"]
    assert "conv1 + relu 4.30 ms, 10.0 GFLOP/s, 2.00 GB/s" in chart
    assert re.findall(r"conv\d", chart) == ["conv1", "conv2", "conv0"]
    assert "add up" not in rehearsal.page


def test_the_trace_lays_each_variants_layers_end_to_end(rehearsal):
    events = json.loads((rehearsal.folder / "trace.json").read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e["ph"] == "X" and e["tid"] == tracks["highp"]]
    assert [e["ts"] for e in spans] == [0, 1000, 6000]
    assert [e["dur"] for e in spans] == pytest.approx([1000, 5000, 4000], abs=0.01)


def test_layers_that_do_not_add_up_are_flagged(tmp_path):
    report = Report(invent(three(gpu_ms=20.0, highp_demoted=True)[1:2]), tmp_path)
    assert "highp do not add up: 10.0 ms, against 20.0 ms" in report.page
    assert "do not add up" in report.charts["layers"]
    assert "computes highp in half precision" in report.page


def test_wrong_and_emulated_variants_get_no_speedup(tmp_path):
    fp32, highp, mediump = three()
    wrong = {"status": "wrong", "reason": "it is NaN", "max_rel_error": None, "non_finite": 4}
    emulated = mediump | {"precision": "lowp", "emulated": True}
    report = Report(invent([fp32, highp, mediump | wrong, emulated]), tmp_path)
    assert "mediump gives a wrong answer, so there is no speed-up figure." in report.page
    assert "it is NaN" in report.page
    assert re.findall(r"\w+ against \w+", report.charts["speedup"]) == ["highp against fp32"]
    assert not {"mediump", "lowp"} & set(report.charts["tradeoff"].split())
    assert "mediump (wrong) not finite" in report.charts["error"]
    assert "lowp emulated" in report.charts["latency"]
    assert not re.search(r"\| (mediump|lowp).*%", report.summary)


def test_a_sustained_run(tmp_path):
    conditions = {
        number: {"sustained": True, "gpu_c": 40.0 + number, "slowdown": 1.5 if number > 9 else 1}
        for number in range(20)
    }
    report = Report(invent(three()[1:2], rounds=20, noise=0, conditions=conditions), tmp_path)
    assert "Sustained for 10.0 s, highp went from 10.0 to 15.0 ms (+50%)." in report.page
    assert "°C" in report.charts["sustained"]


def test_a_run_in_which_nothing_ran(tmp_path):
    failed = [v | {"median_ms": None, "status": "failed", "reason": "device lost"} for v in three()]
    report = Report(invent(failed), tmp_path)
    assert "No variant ran." in report.page
    assert report.page.count("device lost") == 3
    assert not report.charts


def test_users_text_stays_text(tmp_path):
    run = invent(three(model=AWKWARD, gpu=AWKWARD, reason=AWKWARD), rounds=3, node=AWKWARD)
    report = Report(run, tmp_path / "report")
    assert [path.name for path in tmp_path.iterdir()] == ["report"]
    assert "<b>_c_" not in report.page
    assert len(report.charts) == 7
    assert all("a $x^$ <b>_c_</b> | [d](e) & 模型" in text for text in report.charts.values())
    rendered = MarkdownIt("commonmark").enable("table").render(report.summary)
    assert "a $x^$ &lt;b&gt;_c_&lt;/b&gt; | [d](e) &amp; 模型" in rendered
    assert rendered.count("<tr>") == 4


def test_an_unwritable_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Cannot write the report"):
        write_report(invent([{"precision": "fp32", "status": "failed"}]), tmp_path / "file")


def test_noise_is_not_shown_as_layers_that_moved(tmp_path):
    report = Report(invent(three(median_ms=10.0)[1:]), tmp_path)
    assert report.charts["layers"].count("Slowest layers of highp") == 1


def test_an_unsteady_device_is_pointed_out(tmp_path, rehearsal):
    slowed = {number: {"slowdown": 2.0} for number in range(12, 24)}
    report = Report(invent(three()[1:], noise=0, conditions=slowed), tmp_path)
    assert "unsteady: highp took 10.0 to 20.0 ms" in report.summary
    assert "14.0% faster" in report.summary
    assert "unsteady" not in rehearsal.summary
