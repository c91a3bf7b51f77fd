"""Each variant's top-1 accuracy beside the reference's."""

from matplotlib.ticker import PercentFormatter

from reports.analysis import task
from reports.analysis.findings import Findings
from reports.render.charts import canvas
from reports.render.charts.canvas import Chart, case_label, look


def task_accuracy(found: Findings) -> Chart | None:
    cases = task.scored(found.group)
    if not cases:
        return None
    first = cases[0]
    chart, axes = canvas.rows(
        found,
        "task",
        f"Top-1 on {first.dataset_size} samples of {first.dataset}, with 95% intervals",
        [case_label(found, case) for case in cases],
        [f"{task.percent(case.top1)}  {task.flips(case)}" for case in cases],
        width=canvas.FULL_WIDTH,
        note=found.driver_note,
    )
    axes.axvline(first.reference_top1 or 0, color=canvas.INK, linewidth=0.8)
    for y, case in enumerate(cases):
        style, ends = look(case), [case.top1_low or 0, case.top1_high or 0]
        axes.plot(ends, [y, y], "|-", color=style["color"], markersize=11)
        axes.plot(case.top1 or 0, y, markersize=5, **style)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"the line is onnxruntime on the CPU: {task.percent(first.reference_top1)}")
    return chart
