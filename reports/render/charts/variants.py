"""Charts that set a group's variants side by side. Each is None if it has nothing to show."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from reports.analysis import wording
from reports.analysis.cases import is_right
from reports.analysis.findings import Findings
from reports.analysis.statistics import SAME_WITHIN
from reports.render.charts import canvas
from reports.render.charts.canvas import Chart, case_label, look
from reports.store.schema import ResultRow

# Where an exact answer is drawn on a logarithmic axis: below anything that fp32 can round to.
ERROR_FLOOR = 1e-9
# With more points than this, only those that nothing beats on both axes are named.
MOST_NAMED_POINTS = 6


def speedup(found: Findings) -> Chart | None:
    shown = [(c, c.times) for c in found.speedups if c.times]
    if not shown:
        return None
    chart, axes = canvas.rows(
        found,
        "speedup",
        "Change in time, with 95% intervals",
        [f"{c.b} against {_rest(c.a, c.b)}" for c, _ in shown],
        [f"{wording.change(times)}  {c.verdict}" for c, times in shown],
        width=canvas.FULL_WIDTH,
        note=found.driver_note,
    )
    band = 100 * SAME_WITHIN
    axes.axvspan(-band, band, color=canvas.GREY, alpha=0.15, linewidth=0)
    axes.axvline(0, color=canvas.INK, linewidth=0.8)
    for y, (comparison, times) in enumerate(shown):
        style = look(comparison.case_b)
        if times.bounded:
            ends = [100 * (times.low - 1), 100 * (times.high - 1)]
            axes.plot(ends, [y, y], "|-", color=style["color"], markersize=11)
        axes.plot(100 * (times.ratio - 1), y, markersize=5, **style)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, -2.5 * band), max(high, 2.5 * band))
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:+g}%" if x else "0"))
    axes.set_xlabel(f"left is faster; the band is ±{band:g}%")
    return chart


def latency(found: Findings) -> Chart | None:
    shown = [(case, case.median_ms) for case in found.group.cases if case.median_ms is not None]
    if not shown:
        return None
    chart, axes = canvas.rows(
        found,
        "latency",
        "Latency",
        [case_label(found, case) for case, _ in shown],
        [f"{wording.figure(ms)} ms" for _, ms in shown],
        note=found.driver_note,
    )
    for y, (case, ms) in enumerate(shown):
        colour = look(case)["color"]
        hatch = None if case in found.timed else "////"  # wrong or emulated
        axes.barh(y, ms, height=0.62, color=colour, edgecolor=colour, fill=not hatch, hatch=hatch)
    tails = [ms if case.p90_ms is None else case.p90_ms for case, ms in shown]
    axes.hlines(range(len(shown)), [ms for _, ms in shown], tails, color=canvas.INK, linewidth=1)
    axes.set_xlim(0, 1.04 * max(tails))
    axes.set_xlabel("median ms, and a line to p90")
    return chart


def error(found: Findings) -> Chart | None:
    cases = [case for case in found.group.cases if is_right(case) or case.status == "wrong"]
    errors = [_error(case) for case in cases]
    if not any(errors):
        return None
    chart, axes = canvas.rows(
        found,
        "error",
        "Error against the reference on the CPU",
        [case_label(found, case) for case in cases],
        ["not finite" if case.non_finite else wording.case_error(case) for case in cases],
        note=found.driver_note,
    )
    _error_axis(axes, [size for size in errors if size], cases)
    for y, (case, size) in enumerate(zip(cases, errors, strict=True)):
        if size:
            axes.plot([axes.get_xlim()[0], size], [y, y], markevery=[1], markersize=7, **look(case))
    return chart


def tradeoff(found: Findings) -> Chart | None:
    """Speed against error. Wrong and emulated cases have no speed to offer, and are left out."""
    points = [(size, c.median_ms, c) for c in found.timed if (size := _error(c)) and c.median_ms]
    if len(points) < 2:
        return None
    few = len(points) <= MOST_NAMED_POINTS
    front = [p for p in points if not any(q[0] <= p[0] * 1.01 and q[1] < p[1] for q in points)]
    named = points if few else sorted(front, key=lambda point: point[:2])[-MOST_NAMED_POINTS:]
    # Names go in a legend: variants often share a spot, where names beside them would collide.
    names = [found.group.name(case) for _, _, case in named]
    right = 0.75 + canvas.CHARACTER_WIDTH * max(map(len, names))
    chart, (axes,) = canvas.panels(
        found,
        "tradeoff",
        "Speed against error",
        [1.7 if few else 2.8],
        width=canvas.HALF_WIDTH if right + 3.5 <= canvas.HALF_WIDTH else canvas.FULL_WIDTH,
        right=right,
        note="" if few else "The named variants are those that nothing beats on both counts.",
    )
    _error_axis(axes, [size for size, _, _ in points], found.timed)
    handles: dict[int, Line2D] = {}
    drawn: list[tuple[float, float, ResultRow]] = []
    for point in points:
        size, ms, case = point
        # Later markers are smaller, so that one on the same spot leaves the earlier in sight.
        under = sum(abs(math.log(size / p[0])) < 0.2 and abs(ms / p[1] - 1) < 0.04 for p in drawn)
        emphasis = {"ms": max(11 - 5 * under, 4)} if point in named else {"ms": 5, "alpha": 0.4}
        drawn += [point] if point in named else []
        (handles[case.case],) = axes.plot(size, ms, linestyle="", **look(case), **emphasis)
    if len({case.precision for _, _, case in named}) < len(named):  # markers alone would repeat
        names = [f"{number}  {name}" for number, name in enumerate(names, 1)]
        for number, (size, ms, _) in enumerate(named, 1):
            offset = (7 if number % 2 else -13, -3)
            axes.annotate(str(number), (size, ms), xytext=offset, textcoords="offset points")
    keys = [handles[case.case] for _, _, case in named]
    axes.legend(
        keys, names, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.2, markerscale=0.75
    )
    axes.set_ylim(0, 1.15 * max(ms for _, ms, _ in points))
    axes.set_ylabel("median ms")
    return chart


def distribution(found: Findings) -> Chart | None:
    group = found.group
    by_case = {case: times.to_numpy() for case, times in group.samples.groupby("case")["wall_ms"]}
    shown = [(case, by_case[case.case]) for case in group.cases if case.case in by_case]
    if not shown:
        return None
    chart, axes = canvas.rows(
        found,
        "distribution",
        "Distribution of times",
        [case_label(found, case) for case, _ in shown],
        [f"n={len(times)}" for _, times in shown],
        note="The box holds half the samples and the line 90%. Each dot is a round.",
    )
    for y, (case, times) in enumerate(shown):
        colour = look(case)["color"]
        low, first, median, third, high = np.percentile(times, [5, 25, 50, 75, 95])
        axes.plot([low, high], [y, y], color=colour, linewidth=1)
        axes.barh(y, third - first, left=first, height=0.66, color=colour, alpha=0.35)
        rounds = group.turns(case)["wall_ms"].to_numpy()
        axes.plot(rounds, y + np.linspace(-0.24, 0.24, len(rounds)), ".", color=colour, ms=3.5)
        axes.plot([median, median], [y - 0.33, y + 0.33], color=canvas.INK, linewidth=1.2)
    axes.use_sticky_edges = False
    axes.set_xlabel("ms")
    return chart


def _error_axis(axes: Axes, sizes: list[float], cases: list[ResultRow]) -> None:
    canvas.error_axis(axes, sizes)
    if any(map(wording.is_discrete, cases)):
        axes.set_xlabel("share of the outputs that differ")


def _error(case: ResultRow) -> float | None:
    """For classes and masks, the share that differs."""
    size = None if case.status == "unchecked" else case.max_rel_error
    if case.status != "unchecked" and wording.is_discrete(case):
        size = 1 - (case.top1_agreement or 0)
    return max(size, ERROR_FLOOR) if size is not None and math.isfinite(size) else None


def _rest(name: str, other: str) -> str:
    """The words of a variant's name that the other lacks."""
    return " ".join(word for word in name.split() if word not in other.split()) or name
