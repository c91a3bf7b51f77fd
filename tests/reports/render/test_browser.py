"""The report as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from reports.render.html import write_report
from tests.reports.invented import forty, invent, three

# Opens the page in a frame of each width, and each chart as a document, where text can be measured.
INSPECTOR = """<body><pre id="found"></pre><script>
const open = (source, width) => new Promise(done => {
  const frame = Object.assign(document.createElement("iframe"), {width, height: 800, src: source});
  frame.onload = () => done(frame.contentDocument);
  document.body.append(frame);
});
const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
  && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
(async () => {
  const found = {pages: [], faults: []};
  for (const width of [1200, 400]) {
    const page = await open("report.html", width), root = page.documentElement;
    const answer = page.querySelector(".answer");
    found.pages.push({
      answer: answer.innerText,
      answerBottom: answer.getBoundingClientRect().bottom,
      drawn: [...page.images].map(image => image.naturalWidth > 0),
      sideways: root.scrollWidth > root.clientWidth,
      cut: [...page.images].filter(image => image.width > image.parentNode.clientWidth).length,
    });
  }
  for (const name of CHARTS) {
    const chart = await open("charts/" + name, 1500);
    const edge = chart.documentElement.getBoundingClientRect();
    const texts = [...chart.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    boxes.forEach((box, i) => {
      const fault = what => found.faults.push(`${name}: "${texts[i].textContent}" ${what}`);
      if (box.left < 0 || box.top < 0 || box.right > edge.right || box.bottom > edge.bottom)
        fault("is cut off");
      if (boxes.slice(0, i).some(other => overlap(box, other))) fault("overlaps other text");
    });
  }
  document.getElementById("found").textContent = JSON.stringify(found);
})();
</script>"""


def inspect(folder):
    names = ("chromium", "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    assert browser, "install chromium"
    charts = [path.name for path in folder.glob("charts/*.svg")]
    (folder / "inspector.html").write_text(INSPECTOR.replace("CHARTS", json.dumps(charts)))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--virtual-time-budget=60000",
        f"--user-data-dir={folder / 'browser'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it refuses to start as root otherwise
    ]
    command = [browser, *flags, "--dump-dom", (folder / "inspector.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    return json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', page)[1]))


HOT = {2: {"redone": True, "throttled": True, "skin_c": 44.0}, 3: {"waited_s": 9, "skin_c": 35.0}}


@pytest.mark.parametrize(
    ("variants", "answer", "charts"),
    [
        (three(host=True)[:1], "fp32 takes 13.0 ms and has an error of 1.0e-06.", 5),
        (three(rehearsal=True, synthetic=True, profile="pixel10"), "mediump is 1", 7),
        (forty(), "mediump buffer workgroup=16 is 1", 7),
    ],
    ids=["1 variant", "3 variants", "40 variants"],
)
def test_the_report_is_readable(tmp_path, variants, answer, charts):
    run = invent(variants, rounds=12, conditions=HOT, node="/features/features.17/conv/conv.0/Conv")
    path = write_report(run, tmp_path)
    assert not re.findall(r'(?:src|href)="(?!data:|#)|url\(|<script', path.read_text("utf-8"))

    found = inspect(tmp_path)
    assert found["faults"] == []
    wide, narrow = found["pages"]
    assert wide["cut"] == 0
    for page in (wide, narrow):
        assert page["answer"].startswith(answer)
        assert page["answerBottom"] < 400
        assert page["drawn"] == [True] * charts
        assert not page["sideways"]
