"""Finds the first layer that makes an error of its own, and not one that it only inherits."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

from backend.onnx_import import Model
from backend.plan import Dispatch, Plan
from backend.planner import make_plan
from harness.accuracy.cpu import Arrays
from harness.diagnosis.expectation import Expectation
from harness.diagnosis.patterns import Comparison
from harness.diagnosis.session import Recipe, Session
from harness.diagnosis.stages import CpuGraph, Stage

MOST_PEEKED_VALUES = 1 << 26  # in one load: 256 MiB
# A layer this far past its bound is preferred to an earlier one that is only just past it.
CLEARLY_OUTSIDE = 4


@dataclass(frozen=True)
class Reading:
    """A stage's value on the device, beside what the CPU makes of the device's own sources."""

    stage: Stage
    own: Comparison
    total_error: float  # against the CPU's run of the whole model


class Locator:
    def __init__(self, model: Model, cpu: CpuGraph, recipe: Recipe, session: Session) -> None:
        self._model, self._cpu, self._recipe, self._session = model, cpu, recipe, session
        self.plan = make_plan(model, recipe.variant, recipe.target)
        self.stages = cpu.stages(self.plan)
        self._layers = {stage.output: stage.layer for stage in self.stages}
        self._expectations: dict[Stage, Expectation] = {}
        self.readings: list[Reading] = []
        self.fault_stayed = False  # whether the outputs were still wrong with tensors exposed

    def read_layers(self, is_wrong: Callable[[Arrays], bool]) -> None:
        """Copies each layer's value out of the real plan, in one load for most models."""
        for batch in self._batches():
            names = {name for stage in batch for name in (stage.output, *stage.sources)}
            trial = self._session.run(self._peeking(names), self._cpu.inputs, is_wrong)
            self.fault_stayed |= trial.wrong is not None
            tensors = {**self._cpu.inputs, **trial.outputs}
            truth = self._cpu.values([stage.output for stage in batch if stage.nodes])
            for stage in batch:
                self._session.line.status(f"checking layer {stage.layer} on the CPU")
                cut = self._cpu.cut([stage.output], stage.sources)
                given = tensors if stage.nodes else self._cpu.inputs
                self._expectations[stage] = self._cpu.expect(cut, given)
                own = self._compare(stage, tensors)
                total = replace(own, expected=truth.get(stage.output, own.expected))
                self.readings.append(Reading(stage, own, total.relative_error))

    def first_wrong(self) -> Reading | None:
        wrong = [reading for reading in self.readings if reading.own.ratio > 1]
        clear = [reading for reading in wrong if reading.own.ratio > CLEARLY_OUTSIDE]
        return next(iter(clear or wrong), None)

    def first_faulty(self) -> Reading | None:
        """A layer that no limit of its precision excuses, whatever becomes of the outputs."""
        suspects = (reading for reading in self.readings if not reading.stage.may_overflow)
        return next((reading for reading in suspects if reading.own.ratio > CLEARLY_OUTSIDE), None)

    def bisect(self) -> tuple[Stage, Stage, Comparison] | None:
        """For a fault that exposing tensors hides: the stage that ends the shortest wrong slice,
        the stage whose value is then wrong, and how. The readings say what is right."""
        found: dict[Stage, tuple[Stage, Stage, Comparison]] = {}

        def ends_wrong(last: Stage) -> bool:
            self._session.line.status(f"running the plan up to layer {last.layer}")
            live = self._live_after(last)

            def is_wrong(tensors: Arrays) -> bool:
                for stage in live:
                    comparison = self._compare(stage, tensors)
                    if comparison.ratio > 1:
                        found[last] = last, stage, comparison
                        return True
                return False

            self._session.run(self._slice(last, live), self._cpu.inputs, is_wrong)
            return last in found

        first = bisect_left(self.stages, True, key=ends_wrong)
        return found[self.stages[first]] if first < len(self.stages) else None

    def _compare(self, stage: Stage, tensors: Arrays) -> Comparison:
        half = self._recipe.variant.half_storage
        return self._expectations[stage].compare(stage.output, tensors[stage.output], half)

    def _batches(self) -> Iterator[list[Stage]]:
        batch, values = list[Stage](), 0
        for stage in self.stages:
            size = prod(self._cpu.facts[stage.output].shape)
            if batch and values + size > MOST_PEEKED_VALUES:
                yield batch
                batch, values = [], 0
            batch.append(stage)
            values += size
        yield batch

    def _peeking(self, names: set[str]) -> Plan:
        layers = {self._layers[name] for name in names if name in self._layers}
        return make_plan(self._model, self._recipe.variant, self._recipe.target, peek=layers)

    def _live_after(self, last: Stage) -> list[Stage]:
        """`last`, then each earlier stage whose value is still to be read."""
        needed = {name for s in self.stages if s.layer > last.layer for name in s.sources}
        needed.update(port.name for port in self.plan.outputs)
        return [last, *(s for s in self.stages if s.layer < last.layer and s.output in needed)]

    def _slice(self, last: Stage, live: Sequence[Stage]) -> Plan:
        """The real dispatches and barriers up to `last`, and only then the copies of `live`."""
        names = {stage.output for stage in live}
        plan = self._peeking(names)
        readbacks = {port.resource: port.name for port in plan.outputs}

        def copied(dispatch: Dispatch) -> str | None:
            return readbacks.get(dispatch.bindings[1].resource)

        own = [d for d in plan.dispatches if copied(d) is None]
        ports = {port.resource for port in self.plan.outputs}
        real = [d for d in self.plan.dispatches if d.bindings[1].resource not in ports]
        dispatches = [
            replace(mine, barrier=theirs.barrier, new_submit=theirs.new_submit)
            for mine, theirs in zip(own, real, strict=True)
            if theirs.layer <= last.layer
        ]
        dispatches += [replace(d, barrier=True) for d in plan.dispatches if copied(d) in names]
        kept = tuple(port for port in plan.outputs if port.name in names)
        return replace(plan, dispatches=tuple(dispatches), outputs=kept)
