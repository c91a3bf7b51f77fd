"""Unusual characters in names. Markup and quoting are tested beside each kind of output."""

from xml.etree import ElementTree

from rich.text import Text

from harness.cli import terminal
from harness.datasets import Dataset
from harness.datasets.samples import Classes
from reports.exchange.sheet import read_sheet
from reports.render.charts import canvas
from reports.render.summary import markdown_text
from tests.bad_input.samples import TEXTS

NAME = "a\x1b[2J\x07[/b]$x^$"


def test_a_terminal_shows_them_spelt_out():
    with terminal.out.capture() as captured:
        terminal.paragraph(NAME)
        terminal.table(["plain", "styled"], [[NAME, Text(NAME.replace("\x07", ""), "red")]])
    assert captured.get().split() == [
        *(r"a\x1b[2J\x07[/b]$x^$", "plain", "styled"),
        *(r"a\x1b[2J\x07[/b]$x^$", r"a\x1b[2J[/b]$x^$"),
    ]


def test_a_chart_stays_valid_xml():
    with canvas.style():
        chart = canvas.Chart("name", "title", canvas.Figure())
        chart.figure.text(0, 0, NAME)
        svg = ElementTree.fromstring(chart.render("svg"))
    assert "a [2J [/b]$x^$" in "".join(svg.itertext())


def test_markdown_drops_them():
    assert markdown_text(NAME) == r"a \[2J \[/b\]\$x^\$"


def test_an_accent_is_the_same_however_it_is_stored(tmp_path):
    joined, apart = "caf\u00e9", "cafe\u0301"
    classes = Classes(Dataset("images"), [joined, apart, "tea"], 2)
    assert [classes.place(label, "") for label in (joined, apart, "tea")] == [0, 0, 1]
    rows = TEXTS["old.csv"].replace("net", joined, 1).replace("net", apart)
    (tmp_path / "old.csv").write_text(rows, "utf-8")
    assert list(read_sheet(tmp_path / "old.csv")[0]["model"]) == [joined, joined]
