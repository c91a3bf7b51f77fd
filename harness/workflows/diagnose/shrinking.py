"""Cuts a model down to the smallest part that still fails on the device."""

from collections.abc import Sequence
from dataclasses import dataclass

from backend.errors import UnsupportedError
from backend.onnx_import import Model, model_from_proto
from backend.onnx_import.weights import filled
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.accuracy.cpu import Arrays
from harness.layers.comparison import TensorComparison
from harness.layers.expectation import Expectation
from harness.layers.stages import CpuGraph, Stage
from harness.workflows.diagnose.tester import Tester

LENGTHS = (1, 2, 4, 16, 64)  # in stages; each costs a load


@dataclass(frozen=True)
class Failure:
    """A graph, and outputs that the device gave for it."""

    model: Model
    plan: Plan
    inputs: Arrays
    expectation: Expectation
    outputs: Arrays
    half: bool

    def worst(self) -> tuple[str, TensorComparison]:
        comparisons = {
            name: self.expectation.compare(name, actual, self.half)
            for name, actual in self.outputs.items()
        }
        return max(comparisons.items(), key=lambda item: item[1].ratio)


def shrink(
    cpu: CpuGraph, stages: Sequence[Stage], culprit: Stage, recipe: Recipe, tester: Tester
) -> Failure | None:
    """The shortest run of stages up to the culprit that fails, given the CPU's inputs for it."""
    computing = [stage for stage in stages if stage.nodes and stage.layer <= culprit.layer]
    for length in sorted({min(length, len(computing)) for length in LENGTHS} - {0}):
        tester.line.status(f"shrinking the graph: trying {length} layers")
        known = {*cpu.inputs, *(stage.output for stage in computing[:-length])}
        if failure := _try_part(cpu, culprit, known, recipe, tester):
            return failure
    return None


def _try_part(
    cpu: CpuGraph, last: Stage, known: set[str], recipe: Recipe, tester: Tester
) -> Failure | None:
    proto = cpu.cut([last.output], known)
    made = [port.name for port in proto.graph.input if port.name not in cpu.inputs]
    inputs = cpu.feed(proto, {**cpu.inputs, **cpu.values(made)})
    expectation = cpu.expect(proto, inputs)
    model = model_from_proto(filled(proto, cpu.weights), proto.graph.name)
    try:
        plan = make_plan(model, recipe)
    except UnsupportedError:
        return None

    def failure(outputs: Arrays) -> Failure:
        return Failure(model, plan, inputs, expectation, outputs, recipe.half_storage)

    trial = tester.run(plan, inputs, lambda outputs: failure(outputs).worst()[1].ratio > 1)
    return failure(trial.wrong) if trial.wrong else None
