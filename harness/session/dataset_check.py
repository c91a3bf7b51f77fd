"""A variant's score on a dataset, and the verdict on what it gave for the samples."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from backend.cache import cached_file
from harness.accuracy import Reference
from harness.accuracy.cpu import Arrays
from harness.session.output_check import Columns, OutputCheck
from harness.support.arrays import arrays_hash
from harness.support.files import save_arrays
from reports.analysis.task import beyond_chance, percent

if TYPE_CHECKING:
    from harness.datasets.task import Task


def input_file(inputs: Arrays) -> Path:
    """For the --input of a command that is printed."""
    name = f"{arrays_hash(inputs)}.npz"
    return cached_file("inputs", name, partial(save_arrays, arrays=inputs))


def judged_score(
    task: Task, check: OutputCheck, infer: Callable[[Arrays], Arrays], tick: Callable[[str], object]
) -> tuple[Columns, Path | None]:
    """The samples that stand out are shown to `check`, whose verdict then covers them too.

    Returns the variant's columns, and a file with the inputs of a wrong batch if there is one.
    """
    single = check.precision == "fp32"
    # Two scores can each be off by their bound.
    tie = 2 * float(check.reference.quick_bounds("fp32")[task.scores.name].max()) if single else 0
    score = task.score(infer, tick, tie)
    culprit = None
    for batch in score.worst.suspects():
        tick(f"judging {batch.name}")
        reference = Reference(task.model, batch.inputs)
        if check.see_sample(batch.name, reference, batch.outputs).status == "wrong":
            culprit = input_file(batch.inputs)
            break
    row, lost = score.columns(), score.lost - score.lost_ties
    if (
        single
        and not score.non_finite
        and lost > score.gained
        and beyond_chance(lost, score.gained)
    ):
        reason = (
            f"fp32 takes top-1 on {task.name} from {percent(row['reference_top1'])} to "
            f"{percent(row['top1'])}, which is beyond chance"
        )
        judged = check.columns()
        reason += f"; {judged['reason']}" if judged["status"] == "wrong" else ""
        row |= {"status": "wrong", "reason": reason}
    return row, culprit
