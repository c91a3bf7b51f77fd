"""Finds the first layer that makes an error of its own, and not one that it only inherits."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from backend.onnx_import import Model
from backend.planning.planner import make_plan
from backend.planning.readouts import exposing
from backend.recipe import Recipe
from harness.accuracy.cpu import Arrays
from harness.layers.check import LayerFault, first_to_blame
from harness.layers.comparison import TensorComparison
from harness.layers.expectation import Expectation
from harness.layers.stages import CpuGraph, Stage, tensors_of
from harness.workflows.diagnose.tester import Tester


@dataclass(frozen=True)
class Reading:
    """A stage's value on the device, beside what the CPU makes of the device's own sources."""

    stage: Stage
    own: TensorComparison
    total_error: float  # against the CPU's run of the whole model


class Locator:
    def __init__(self, model: Model, cpu: CpuGraph, recipe: Recipe, tester: Tester) -> None:
        self._cpu, self._recipe, self._tester = cpu, recipe, tester
        self.plan = make_plan(model, recipe)
        self.stages = cpu.stages(self.plan)
        self._expectations: dict[Stage, Expectation] = {}
        self.readings: list[Reading] = []
        self.fault_stayed = False  # whether the outputs were still wrong with tensors exposed

    def read_layers(self, is_wrong: Callable[[Arrays], bool]) -> None:
        """Copies each layer's value out of the real plan, in one load for most models."""
        for batch in self._cpu.batches(self.stages):
            plan = exposing(self.plan, tensors_of(batch))
            trial = self._tester.run(plan, self._cpu.inputs, is_wrong)
            self.fault_stayed |= trial.wrong is not None
            tensors = {**self._cpu.inputs, **trial.outputs}
            truth = self._cpu.values([stage.output for stage in batch if stage.nodes])
            for stage in batch:
                self._tester.line.status(f"checking layer {stage.layer} on the CPU")
                self._expectations[stage] = self._cpu.expect_stage(stage, tensors)
                own = self._compare(stage, tensors)
                total = replace(own, expected=truth.get(stage.output, own.expected), span=None)
                self.readings.append(Reading(stage, own, total.relative_error))

    def first_wrong(self) -> Reading | None:
        barely = (reading for reading in self.readings if reading.own.ratio > 1)
        return self._first_to_blame(self.readings) or next(barely, None)

    def first_faulty(self) -> Reading | None:
        """A layer that no limit of its precision excuses, whatever becomes of the outputs."""
        half = self._recipe.half_storage
        return self._first_to_blame(
            [it for it in self.readings if not LayerFault(it.stage, it.own).may_be_overflow(half)]
        )

    def _first_to_blame(self, readings: list[Reading]) -> Reading | None:
        layers = (LayerFault(it.stage, it.own) for it in readings)
        fault = first_to_blame(layers, self._recipe.half_storage)
        return next((it for it in readings if fault and it.stage == fault.stage), None)

    def bisect(self) -> tuple[Stage, Stage, TensorComparison] | None:
        """For a fault that exposing tensors hides: the stage that ends the shortest wrong slice,
        the stage whose value is then wrong, and how. The readings say what is right."""
        found: dict[Stage, tuple[Stage, Stage, TensorComparison]] = {}

        def ends_wrong(last: Stage) -> bool:
            self._tester.line.status(f"running the plan up to layer {last.layer}")
            live = self._live_after(last)

            def is_wrong(tensors: Arrays) -> bool:
                for stage in live:
                    comparison = self._compare(stage, tensors)
                    if comparison.ratio > 1:
                        found[last] = last, stage, comparison
                        return True
                return False

            plan = exposing(self.plan, {stage.output for stage in live}, stop_after=last.layer)
            self._tester.run(plan, self._cpu.inputs, is_wrong)
            return last in found

        first = bisect_left(self.stages, True, key=ends_wrong)
        return found[self.stages[first]] if first < len(self.stages) else None

    def _compare(self, stage: Stage, tensors: Arrays) -> TensorComparison:
        half = self._recipe.half_storage
        return self._expectations[stage].compare(stage.output, tensors[stage.output], half)

    def _live_after(self, last: Stage) -> list[Stage]:
        """`last`, then each earlier stage whose value is still to be read."""
        needed = {name for s in self.stages if s.layer > last.layer for name in s.sources}
        needed.update(port.name for port in self.plan.outputs)
        return [last, *(s for s in self.stages if s.layer < last.layer and s.output in needed)]
