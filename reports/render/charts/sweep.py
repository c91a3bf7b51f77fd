"""Latency against input size, for a model that was run at several shapes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

from matplotlib.ticker import FuncFormatter, NullLocator

from reports.analysis.cases import StoredGroup
from reports.analysis.findings import Findings
from reports.render.charts import canvas
from reports.render.charts.canvas import Chart, look

LINES = ("-", "--", ":", "-.")
MOST_LINES = 12  # the legend has no room for more; the fastest are kept
WIDE_SWEEP = 16  # past this ratio of sizes, the small ones would crowd together on a linear axis


def sweep(found: Findings, all_found: Sequence[Findings]) -> Chart | None:
    """Drawn once for each model and device, with its first shape."""
    first = found.group.first
    points = [
        other
        for other in all_found
        if (other.group.first.model, other.group.first.device) == (first.model, first.device)
    ]
    groups = [point.group for point in points]
    if points[0] is not found or len({group.first.shape for group in groups}) < 2:
        return None
    whole = replace(
        found.group,
        title=f"{first.model} on {first.device}",
        cases=[case for group in groups for case in group.cases],
    )
    name, sizes, labels = _sizes(groups)
    lines: dict[str, list[tuple[int, float]]] = {}
    looks = {}
    for size, point in zip(sizes, points, strict=True):
        for case in point.timed:
            lines.setdefault(whole.name(case), []).append((size, case.median_ms or 0))
            looks[whole.name(case)] = look(case)
    if not lines:
        return None
    fastest = sorted(lines, key=lambda variant: max(lines[variant])[1])[:MOST_LINES]
    shown = [variant for variant in lines if variant in fastest]
    chart, (axes,) = canvas.panels(
        Findings(whole),
        "sweep",
        "Latency against input size",
        [2.8],
        width=canvas.FULL_WIDTH,
        right=0.8 + canvas.CHARACTER_WIDTH * max(len(canvas.plain(text)) for text in shown),
        note=f"The fastest {MOST_LINES} of {len(lines)} variants." * (len(lines) > MOST_LINES),
    )
    dashes = {style["color"]: cycle(LINES) for style in looks.values()}
    for variant in shown:
        style, (x, y) = looks[variant], zip(*sorted(lines[variant]), strict=True)
        axes.plot(
            x, y, linestyle=next(dashes[style["color"]]), label=canvas.plain(variant), **style
        )
    if max(sizes) > WIDE_SWEEP * min(sizes):
        axes.loglog()
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda ms, _: f"{ms:g}"))
        axes.yaxis.set_minor_formatter(FuncFormatter(lambda ms, _: _if_round(ms)))
    else:
        axes.set_ylim(bottom=0)
    axes.set_xticks(sizes, labels)
    axes.set_xlabel(f"{canvas.plain(name)}, placed by its number of elements")
    axes.set_ylabel("median ms")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))
    return chart


def _sizes(groups: Sequence[StoredGroup]) -> tuple[str, list[int], list[str]]:
    """The first input whose shape changes: its name, and its elements and shape in each group."""
    shapes = [dict(item.rpartition("=")[::2] for item in g.first.shape.split(",")) for g in groups]
    name = max(shapes[0], key=lambda name: len({shape.get(name) for shape in shapes}))
    labels = [shape.get(name, "") for shape in shapes]
    sizes = [
        math.prod(int(side) for side in text.split("x") if side.isdecimal()) for text in labels
    ]
    return name, sizes, labels


def _if_round(ms: float) -> str:
    return f"{ms:g}" if f"{ms:e}"[0] in "25" else ""
