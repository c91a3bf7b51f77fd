"""The chart of the layers that moved most, or of the slowest."""

from reports.analysis.findings import Findings
from reports.analysis.layers import LayerTimes, billions_a_second, discrepancies
from reports.analysis.wording import figure
from reports.render.charts import canvas
from reports.render.charts.canvas import Chart

MOST_LAYERS = 10


def layers(found: Findings, profile: LayerTimes) -> Chart:
    shown = profile.layers[:MOST_LAYERS]
    doubt = (
        "Some variants' layers do not add up to the whole. " if discrepancies(found.group) else ""
    )
    chart, axes = canvas.rows(
        found,
        "layers",
        profile.title,
        [layer.name for layer in shown],
        [
            f"{figure(layer.ms)} ms, "
            f"{figure(billions_a_second(layer.row.flops, layer.ms))} GFLOP/s, "
            f"{figure(billions_a_second(layer.row.bytes_moved, layer.ms))} GB/s"
            for layer in shown
        ],
        width=canvas.FULL_WIDTH,
        note=f"{doubt}Layers are timed in a pass of their own, with no interval.",
    )
    moves = [layer.moved_ms for layer in shown]
    axes.barh(range(len(shown)), moves, height=0.62, color=canvas.look(profile.case)["color"])
    axes.axvline(0, color=canvas.INK, linewidth=0.8)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("change in GPU ms; left is faster" if profile.before else "GPU ms")
    return chart
