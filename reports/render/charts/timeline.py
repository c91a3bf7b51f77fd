"""Times and conditions over the course of a run, with its waits and redos."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from reports.analysis import conditions
from reports.analysis.findings import Findings
from reports.render.charts import canvas
from reports.render.charts.canvas import Chart, case_label, look

# With more variants than this, the legend names precisions instead.
MOST_IN_LEGEND = 5
_READING_LOOKS = (
    (canvas.VERMILION, "-"),
    (canvas.BLUE, "--"),
    (canvas.GREEN, ":"),
    (canvas.GREY, "-."),
)
_LINE_STYLES = ("-", "--", ":", "-.")


def timeline(found: Findings, sustained: bool) -> Chart | None:
    rounds = found.group.rounds[found.group.rounds["sustained"] == sustained]
    if rounds.empty:
        return None
    readings = {
        unit: known
        for unit, columns in (("°C", conditions.TEMPERATURES), ("MHz", conditions.CLOCKS))
        if (known := {column: name for column, name in columns.items() if rounds[column].count()})
    }
    cases = found.group.cases
    few = len(cases) <= MOST_IN_LEGEND
    names = [case_label(found, case) if few else case.precision for case in cases]
    chart, stack = canvas.panels(
        found,
        "sustained" if sustained else "conditions",
        "Sustained latency and temperature" if sustained else "Conditions over time",
        [1.8, *[1.0] * len(readings)],
        width=canvas.FULL_WIDTH,
        right=0.8 + canvas.CHARACTER_WIDTH * max(12, *map(len, names)),
        note="" if "°C" in readings else "The temperature is unknown.",
    )
    _draw_times(stack[0], found, names, sustained)
    for axes, (unit, columns) in zip(stack[1:], readings.items(), strict=True):
        for (column, name), (colour, line) in zip(columns.items(), _READING_LOOKS, strict=False):
            axes.plot(
                rounds["elapsed_s"], rounds[column], line, marker=".", ms=3, c=colour, label=name
            )
        axes.set_ylabel(unit)
    for axes in stack:
        _shade(axes, rounds, labelled=axes is stack[0])
        handles, labels = axes.get_legend_handles_labels()
        keys = dict(zip(labels, handles, strict=True))
        if keys:
            axes.legend(keys.values(), keys, loc="upper left", bbox_to_anchor=(1, 1.05))
        axes.tick_params(labelbottom=axes is stack[-1])
    stack[-1].set_xlabel("seconds")
    return chart


def _draw_times(axes: Axes, found: Findings, names: list[str], sustained: bool) -> None:
    precisions: list[str] = []
    discarded = []
    for case, name in zip(found.group.cases, names, strict=True):
        rounds = conditions.timeline(found.group, case.case, sustained)
        if rounds.empty:
            continue
        kept = _with_gaps(rounds[~rounds["redone"]])
        discarded.append(rounds[rounds["redone"]])
        line = _LINE_STYLES[precisions.count(case.precision) % len(_LINE_STYLES)]
        precisions.append(case.precision)
        name = "wrong" if case.status == "wrong" and name == case.precision else name
        axes.plot(
            kept["elapsed_s"], kept["wall_ms"], ls=line, lw=0.8, ms=3, label=name, **look(case)
        )
    if discarded and len(redone := pd.concat(discarded)):
        axes.plot(redone["elapsed_s"], redone["wall_ms"], "x", color=canvas.INK, label="redone")
    axes.set_ylabel("median ms a round")


def _with_gaps(rounds: pd.DataFrame) -> pd.DataFrame:
    """An empty row before each wait and each new process, so that no line is drawn across it."""
    rounds = rounds.reset_index(drop=True)
    resumed = (rounds["waited_s"] > 0) | (rounds["process"].diff() > 0)
    return rounds[["elapsed_s", "wall_ms"]].reindex(rounds.index.union(rounds.index[resumed] - 0.5))


def _shade(axes: Axes, rounds: pd.DataFrame, labelled: bool) -> None:
    """Mark the waits and the throttled rounds from top to bottom."""
    waits = rounds[rounds["waited_s"] > 0]
    # Only a wait's length is stored. Warm-up follows it, so it is drawn from the last round's end.
    idle_from = (rounds["elapsed_s"] + rounds["duration_s"].fillna(0)).shift(fill_value=0)
    hot = rounds[rounds["throttled"].fillna(False)]
    spans: list[tuple[str, pd.Series, pd.Series, dict[str, Any]]] = [
        (
            "waiting",
            idle_from[waits.index],
            waits["waited_s"],
            {"color": canvas.SKY},
        ),
        (
            "throttled",
            hot["elapsed_s"],
            hot["duration_s"].fillna(0),
            {"facecolor": "none", "edgecolor": canvas.VERMILION, "hatch": "////"},
        ),
    ]
    for name, starts, lengths, style in spans:
        for start, length in zip(starts, lengths, strict=True):
            label = name if labelled else None
            axes.axvspan(start, start + length, alpha=0.35, zorder=0, label=label, **style)
