"""The chart of error against depth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from harness.layers.stages import Stage
from harness.workflows.diagnose.locating import Reading
from reports.render.charts import canvas


def write_chart(path: Path, title: str, readings: Sequence[Reading], culprit: Stage | None) -> None:
    depth = np.array([reading.stage.layer for reading in readings])
    errors = np.array([(r.total_error, r.own.relative_error) for r in readings])
    finite = np.isfinite(errors)
    top = 10 * errors[finite].max(initial=1e-3)
    with canvas.style():
        figure = Figure(figsize=(canvas.FULL_WIDTH, 4))
        axes = figure.add_axes((0.08, 0.13, 0.9, 0.68))
        total, own = np.where(finite & (errors > 0), errors, np.nan).T  # no logarithm of zero
        axes.plot(depth, total, "o-", ms=3, color=canvas.BLUE, label="with what it inherits")
        axes.plot(depth, own, "D", ms=4, color=canvas.ORANGE, label="the layer's own")
        if len(broken := depth[~finite.all(1)]):
            axes.plot(broken, [top] * len(broken), "X", color=canvas.VERMILION, label="not finite")
        if culprit:
            label = f"blamed: {canvas.plain(', '.join(culprit.nodes))}"
            axes.axvline(culprit.layer, color=canvas.VERMILION, ls="--", lw=1, label=label)
        axes.set_ylim(errors[errors > 0].min(initial=top) / 30, 2 * top)
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}"))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="layer, in running order", ylabel="largest error over largest value")
        axes.grid(True)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
        figure.text(0.01, 0.97, canvas.plain(title, 120), size=10.5, weight="bold", va="top")
        path.write_bytes(canvas.Chart(path.stem, title, figure).render(path.suffix[1:]))
