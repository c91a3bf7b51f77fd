"""The standings in brief: a table, Markdown, JUnit and JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from reports.analysis import wording
from reports.history.changes import Event, MetricChange, NewModel
from reports.history.standing import STATES, Standing
from reports.render.summary import markdown_table, markdown_text
from reports.render.tables import TextTable

HEADINGS = ["State", "Model", "Device", "Variant", "Nights", "Median ms", "Change", "Series"]
# GitHub cuts a job summary off at 1 MiB, and nobody reads that far.
MOST_IN_MARKDOWN = 100


def headline(standings: Sequence[Standing]) -> str:
    counts = Counter(standing.state for standing in standings)
    tally = ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state])
    return f"{len(standings)} series: {tally}." if standings else "There are no series."


def news(standing: Standing) -> list[Event]:
    """What a reader has to know about the series today."""
    tolerated = [change for change in standing.changes if change.state == "tolerated"]
    events = [*standing.open, standing.unjudged, *tolerated, *standing.new_models[-1:]]
    return [] if standing.idle else [event for event in events if event]


def cells(standing: Standing) -> list[str]:
    series = standing.series
    by_weight = sorted(standing.changes, key=lambda c: (c.state == "open", c.shift.ratio))
    worse = {c.metric: c for c in by_weight if c.state in ("open", "tolerated")}
    events: list[MetricChange | NewModel] = [*worse.values(), *standing.new_models[-1:]]
    change = ", ".join(
        f"{event.brief} {series.started(event.first):%Y-%m-%d}"
        for event in events or standing.changes[-1:]
    )
    median = series["median_ms"][-1]
    return [
        standing.state,
        series.latest.model,
        series.device,
        series.variant + "".join(f" ({label})" for label in series.labels),
        str(len(series)),
        "" if math.isnan(median) else wording.figure(median),
        change,
        series.id,
    ]


def table(standings: Sequence[Standing]) -> TextTable:
    return TextTable(HEADINGS, [cells(standing) for standing in standings], numeric=(4, 5))


def markdown(standings: Sequence[Standing], errors: Sequence[str] = ()) -> str:
    shown = standings[:MOST_IN_MARKDOWN]
    items = [f"- {markdown_text(error)}" for error in errors] + [
        f"- **{markdown_text(standing.series.title)}**: {markdown_text(event.sentence())}"
        for standing in shown
        for event in news(standing)
    ]
    more = len(standings) - len(shown)
    blocks = [
        "## vkbench history",
        headline(standings),
        "\n".join(items),
        markdown_table(table(shown)) if shown else "",
        f"The dashboard has {more} more." if more else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def junit(standings: Sequence[Standing], errors: Sequence[str] = ()) -> bytes:
    """A test for each series, and one for each failure that belongs to none."""
    suite = ElementTree.Element("testsuite", name="vkbench")

    def add(group: str, name: str, outcome: str, message: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=_xml(group), name=_xml(name))
        if outcome:
            ElementTree.SubElement(case, outcome, message=_xml(message)).text = _xml(message)

    for number, error in enumerate(errors, 1):
        add("night", f"error {number}", "error", error)
    for standing in standings:
        series = standing.series
        message = " ".join(event.sentence() for event in standing.open)
        skipped = standing.idle or series.latest.status == "unsupported"
        outcome = "failure" if message else "skipped" if skipped else ""
        if standing.unjudged and not outcome:
            outcome, message = "error", standing.unjudged.sentence()
        add(series.device, series.title, outcome, message or series.reason or "idle")
    suite.set("tests", str(len(suite)))
    for count, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"*/{outcome}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def as_json(standings: Sequence[Standing]) -> dict[str, Any]:
    return {
        "changes": [change.as_json() for one in standings for change in one.changes],
        "problems": [
            event.as_json()
            for one in standings
            for event in (one.problem, one.unjudged)
            if event and not one.idle
        ],
        "new_models": [event.as_json() for one in standings for event in one.new_models],
        "series": [
            {
                "series": one.series.id,
                "model": one.series.latest.model,
                "device": one.series.latest.device,
                "variant": one.series.variant,
                "labels": one.series.labels,
                "state": one.state,
                "nights": len(one.series),
                "median_ms": float(one.series["median_ms"][-1]),
            }
            for one in standings
        ],
    }


def _xml(text: str) -> str:
    """XML cannot hold control characters, even escaped, and a driver's log may."""
    return "".join(character if character.isprintable() else " " for character in text)
