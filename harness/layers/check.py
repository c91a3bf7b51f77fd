"""Given the values that the GPU gave each layer, finds the first that no rounding explains."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from backend.ir.tensor import LARGEST_HALF
from harness.accuracy.cpu import Arrays, cpu_pool
from harness.layers.comparison import TensorComparison
from harness.layers.patterns import name_pattern
from harness.layers.stages import CpuGraph, Stage, tensors_of
from harness.support.arrays import arrays_hash


@dataclass(frozen=True)
class LayerFault:
    stage: Stage
    comparison: TensorComparison
    late: bool = False  # the layer was right at first

    def may_be_overflow(self, half: bool) -> bool:
        """Then it is a limit of the precision, and the later layers' values mean nothing."""
        comparison = self.comparison
        wrong = np.abs(comparison.expected[comparison.error > comparison.allowed].astype(float))
        return half and (self.stage.may_overflow or wrong.max(initial=0) > LARGEST_HALF)

    def __str__(self) -> str:
        stage, worst = self.stage, self.comparison.worst()
        why = f"where rounding explains an error of {worst['allowed']:.1e}"
        if self.comparison.ratio <= 1:
            why = "and rounding does not put so many that far off"
        return (
            f"layer {', '.join(stage.names)} ({stage.kernel} kernel) is "
            f"{'right at first, but later ' * self.late}wrong on the values that it was given: "
            f"{name_pattern(self.comparison).detail}. '{stage.output}'{worst['index']} is "
            f"{worst['actual']:.5g} instead of {worst['expected']:.5g}, {why}"
        )


def first_to_blame(layers: Iterable[LayerFault], half: bool) -> LayerFault | None:
    """None unless one is clearly wrong. Its fault may begin, less clearly, in an earlier layer
    with the same kernel."""
    suspects = []
    for layer in (one for one in layers if one.comparison.suspect):
        suspects.append(layer)
        if layer.comparison.clearly_wrong:
            if layer.may_be_overflow(half):
                return layer
            return next(one for one in suspects if _family(one.stage) == _family(layer.stage))
    return None


def _family(stage: Stage) -> str:
    return "conv" if stage.sums else stage.kernel  # they share how a sum is finished


def first_outside(
    cpu: CpuGraph, stages: Sequence[Stage], tensors: Arrays, half: bool
) -> LayerFault | None:
    known = {**cpu.inputs, **tensors}

    def check(stage: Stage) -> LayerFault | None:
        values = {name: known[name] for name in tensors_of([stage])}
        key = stage.output, half, arrays_hash(values)  # variants often share values
        # GPUs differ in what they make of a NaN, and whatever made it is the layer to blame.
        if key in cpu.cleared or any(cpu.is_ruined(name, values[name]) for name in stage.sources):
            return None
        expectation = cpu.expect_stage(stage, tensors)
        comparison = expectation.compare(stage.output, tensors[stage.output], half, hasty=True)
        if comparison.suspect:
            return LayerFault(stage, comparison)
        cpu.cleared.add(key)
        return None

    with cpu_pool() as pool:
        return first_to_blame(filter(None, pool.map(check, stages)), half)
