"""Reads every layer of a plan from the GPU, and finds the first that no rounding explains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.ir.tensor import LARGEST_HALF
from backend.plan import Plan
from backend.planning.readouts import exposing
from backend.runner.client import Runner
from harness.accuracy.cpu import Arrays, cpu_pool
from harness.layers.comparison import TensorComparison
from harness.layers.patterns import name_pattern
from harness.layers.stages import CpuGraph, Stage, tensors_of
from harness.support.arrays import arrays_hash

REPEATS, REPEAT_S = 32, 2.0  # for a fault that comes and goes


@dataclass(frozen=True)
class Fault:
    stage: Stage
    comparison: TensorComparison
    late: bool = False  # the layer was right at first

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


@dataclass(frozen=True)
class History:
    """The outputs that a plan gave while it was timed."""

    inferences: int
    outputs: frozenset[str]  # the hash of each distinct set
    last: Arrays  # its outputs after all that, for other_inputs


@dataclass(frozen=True)
class LayerVerdict:
    fault: Fault | None
    repeated: bool  # a fresh load gave the outputs of the History, to the bit


def other_inputs(inputs: Arrays) -> dict[str, np.ndarray]:
    """Different but valid inputs, to expose a layer that no longer runs, but keeps its output."""
    moved = {name: np.roll(array, 1) for name, array in inputs.items()}
    return {
        name: np.asarray(array * 0.75, array.dtype) if array.dtype.kind == "f" else array
        for name, array in moved.items()
    }


def find_fault(
    runner: Runner, plan: Plan, cpu: CpuGraph, half: bool, history: History | None = None
) -> LayerVerdict:
    """The first faulty layer. If a fresh load does not give the outputs in `history`, the plan is
    run as many times again, to reproduce a fault that comes only with use."""
    other, repeated = other_inputs(cpu.inputs), True
    for batch in cpu.batches(cpu.stages(plan)):
        loaded = runner.load(exposing(plan, tensors_of(batch)), other)
        try:
            (first,) = loaded.run(1).outputs
            loaded.set_inputs(cpu.inputs)
            (tensors,) = loaded.run(1).outputs
            found = _first_outside(cpu, batch, tensors, half)
            if not found and history and not _repeats(history, plan, tensors, first):
                repeated = False
                loaded.set_inputs(other)
                loaded.run(history.inferences)
                loaded.set_inputs(cpu.inputs)
                seen = loaded.run(REPEATS, seconds=REPEAT_S).outputs
                faults = (_first_outside(cpu, batch, each, half) for each in seen)
                if late := next(filter(None, faults), None):
                    found = Fault(late.stage, late.comparison, late=True)
        finally:
            loaded.unload()
        if found:  # after an overflow, the later layers' values mean nothing
            return LayerVerdict(
                found if is_fault(found.stage, found.comparison, half) else None, True
            )
    return LayerVerdict(None, repeated)


def is_fault(stage: Stage, comparison: TensorComparison, half: bool) -> bool:
    """Whether a layer is off by more than any limit of its precision excuses."""
    if not comparison.clearly_wrong:
        return False
    wrong = np.abs(comparison.expected[comparison.error > comparison.allowed].astype(float))
    return not (half and (stage.may_overflow or wrong.max(initial=0) > LARGEST_HALF))


def _repeats(history: History, plan: Plan, tensors: Arrays, for_other: Arrays) -> bool:
    def hashed(values: Arrays) -> str:
        return arrays_hash({port.name: values[port.name] for port in plan.outputs})

    return history.outputs == {hashed(tensors)} and hashed(history.last) == hashed(for_other)


def _first_outside(
    cpu: CpuGraph, stages: Sequence[Stage], tensors: Arrays, half: bool
) -> Fault | None:
    known = {**cpu.inputs, **tensors}

    def check(stage: Stage) -> Fault | None:
        values = {name: known[name] for name in tensors_of([stage])}
        key = stage.output, half, arrays_hash(values)  # variants often share values
        # GPUs differ in what they make of a NaN, and whatever made it is the layer to blame.
        if key in cpu.cleared or any(cpu.is_ruined(name, values[name]) for name in stage.sources):
            return None
        expectation = cpu.expect_stage(stage, tensors)
        comparison = expectation.compare(stage.output, tensors[stage.output], half, hasty=True)
        if comparison.clearly_wrong:
            return Fault(stage, comparison)
        cpu.cleared.add(key)
        return None

    with cpu_pool() as pool:
        return next(filter(None, pool.map(check, stages)), None)
