"""The conformance sweep: every case in every variant, and what the failures have in common."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from backend.errors import ToolError, UnsupportedError
from backend.onnx_import import model_from_proto
from backend.plan import Buffer, Plan, Port
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.accuracy.cpu import Arrays, runnable
from harness.accuracy.survey import survey
from harness.layers.expectation import Expectation
from harness.layers.patterns import UNSTEADY, Pattern, name_pattern
from harness.layers.stages import kernel_of
from harness.request.variants import axis_values
from harness.workflows.diagnose.cases import CASES, conformance_graph, preferring
from harness.workflows.diagnose.tester import Tester

POISON = "vkbench/poison"
RARE = ("winograd", "fused")  # by default, cases of this size might not use them
MOVING = ("remap", "unpack")  # they only bring values to the kernel that a case is about, and away


@dataclass
class Cell:
    case: str
    variant: Recipe
    status: Literal["pass", "fail", "unsupported", "not run"] = "not run"
    kernel: str = ""
    pattern: Pattern | None = None
    worst: dict[str, object] = field(default_factory=dict)
    only_in_second_load: bool = False


@dataclass
class Sweep:
    variants: Sequence[Recipe]
    cells: list[Cell]
    problems: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.status == "fail"]

    def sentence(self) -> str:
        failures = self.failures
        ran = [cell for cell in self.cells if cell.status in ("pass", "fail")]
        if not failures:
            return f"All {len(ran)} checks that ran have passed." if ran else "No check ran."
        traits: list[tuple[str, Callable[[Cell], object]]] = [
            (axis, lambda cell, axis=axis: axis_values(cell.variant)[axis])  # type: ignore[misc]
            for axis in axis_values(failures[0].variant)
        ]
        shared, explained = [], ran
        for name, of in [*traits, ("kernel", lambda cell: cell.kernel)]:
            values = dict.fromkeys(map(of, failures))
            if any(of(cell) not in values for cell in explained):
                shared.append(f"{name} {' or '.join(map(str, values))}")
                explained = [cell for cell in explained if of(cell) in values]
        said = f"{len(failures)} of {len(ran)} checks fail."
        if shared:
            share = "Every" if len(explained) == len(failures) else "Not every"
            said += f" All have {', and '.join(shared)}. {share} such check fails."
        if all(cell.only_in_second_load for cell in failures):
            said += " They fail only in the second load, the one that may reuse memory."
        pattern, count = Counter(c.pattern.name for c in failures if c.pattern).most_common(1)[0]
        return f"{said} The pattern of {'all' if count == len(failures) else count}: {pattern}."


def run_sweep(variants: Sequence[Recipe], tester: Tester) -> Sweep:
    """Each variant is loaded twice: with every tensor apart, and as the profile places them."""
    proto, inputs = conformance_graph()
    model = model_from_proto(proto, proto.graph.name)
    proto = runnable(proto)
    expectation = Expectation(proto, survey(model.name, proto, inputs), inputs)
    columns = {variant: [Cell(case.name, variant) for case in CASES] for variant in variants}
    sweep = Sweep(variants, [cell for column in columns.values() for cell in column])
    for second in (False, True):
        for variant, column in list(columns.items()):
            label = f"{variant.precision} in {variant.storage}s"
            tester.line.status(f"{label}, load {second + 1}")
            placed = variant if second else replace(variant, reuse_memory=False)
            try:
                plan = make_plan(model, preferring(RARE, model, placed))
                _check(column, *_poisoned(plan, inputs), expectation, tester, second)
            except UnsupportedError:
                for cell in columns.pop(variant):
                    cell.status = "unsupported" if cell.status == "not run" else cell.status
            except ToolError as error:
                sweep.problems.append(f"{label}: {error}")
                del columns[variant]
    return sweep


def _check(
    column: Sequence[Cell],
    plan: Plan,
    inputs: Arrays,
    expectation: Expectation,
    tester: Tester,
    second: bool,
) -> None:
    passed, failed = set[str](), set[str]()

    def see(outputs: Arrays) -> bool:
        for cell in column:
            half = cell.variant.half_storage
            comparison = expectation.compare(cell.case, outputs[cell.case], half)
            wrong = comparison.ratio > 1
            (failed if wrong else passed).add(cell.case)
            if cell.status != "fail":
                cell.status, cell.worst = "fail" if wrong else "pass", comparison.worst()
                cell.pattern = name_pattern(comparison) if wrong else None
                cell.only_in_second_load = wrong and second
        return False  # so that the repeats go on, for the other cases

    tester.run(plan, inputs, see)
    for cell in column:
        kernels = [kernel_of(layer) for layer in plan.layers if cell.case in layer.nodes]
        cell.kernel = next((name for name in kernels if name not in MOVING), kernels[0])
        if cell.pattern and cell.case in passed & failed and cell.pattern.name != UNSTEADY:
            cell.pattern = Pattern(UNSTEADY, f"in some runs {cell.pattern.detail}")


def _poisoned(plan: Plan, inputs: Arrays) -> tuple[Plan, Arrays]:
    """The plan after a pass of itself on NaNs, so that no lost write finds the right value left."""
    poison = np.full(max(value.size for value in inputs.values()), np.nan, np.float32)
    port = Port(POISON, poison.shape, poison.dtype.name, len(plan.resources))
    uploads, readbacks = ({p.resource for p in ports} for ports in (plan.inputs, plan.outputs))
    spoiling = [
        replace(
            dispatch,
            barrier=True,
            bindings=tuple(
                replace(binding, resource=port.resource) if binding.resource in uploads else binding
                for binding in dispatch.bindings
            ),
        )
        for dispatch in plan.dispatches
        if dispatch.bindings[1].resource not in readbacks
    ]
    first, *rest = plan.dispatches
    return replace(
        plan,
        resources=(*plan.resources, Buffer(poison.nbytes, "upload")),
        dispatches=(*spoiling, replace(first, barrier=True, new_submit=True), *rest),
        inputs=(*plan.inputs, port),
    ), {**inputs, POISON: poison}
