"""Find norms and GELU that an exporter wrote out as arithmetic, and make each one op again."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isclose, sqrt
from typing import Any

from backend.ir.tensor import Tensor
from backend.ops.activation import Activation, ActivationKind
from backend.ops.base import Op
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.graph import Graph
from backend.ops.normalize import Norm
from backend.ops.reduce import Reduce, Reduction

# A pattern is a name for any tensor, a number for that constant, a list of alternatives, or a
# tuple of what an op does and its operands.
Pattern = Any
Match = tuple[dict[str, Tensor], tuple[Op, ...]]
ADD, SUB, MUL, DIV, MEAN = Operation.ADD, Operation.SUB, Operation.MUL, Operation.DIV, "mean"

_STEP = (ADD, (Operation.ERF, [(DIV, "x", sqrt(2)), (MUL, "x", sqrt(0.5))]), 1.0)
GELU = [
    (MUL, (MUL, a, b), c) for a, b, c in (("x", _STEP, 0.5), ("x", 0.5, _STEP), (0.5, _STEP, "x"))
]


def _norm_of(centred: Pattern) -> Pattern:
    return (DIV, centred, (Operation.SQRT, (ADD, (MEAN, (MUL, centred, centred)), "epsilon")))


NORMS = ((True, _norm_of((SUB, "x", (MEAN, "x")))), (False, _norm_of("x")))


def find_patterns(graph: Graph) -> Graph:
    makers = {op.output.name: op for op in graph.ops}
    order = {op: index for index, op in enumerate(graph.ops)}
    # Backwards, keeping only what is still read, so that a pattern's inner ops drop out.
    needed, kept = {tensor.name for tensor in graph.outputs.values()}, []
    for op in reversed(graph.ops):
        if op.output.name in needed:
            for whole, parts in _rewrites(op.output, makers):
                nodes = (
                    name for part in sorted(parts, key=order.__getitem__) for name in part.nodes
                )
                op = replace(whole, nodes=tuple(dict.fromkeys(nodes)))
                break
            needed.update(tensor.name for tensor in op.inputs)
            kept.append(op)
    return replace(graph, ops=tuple(reversed(kept)))


def _rewrites(output: Tensor, makers: Mapping[str, Op]) -> Iterator[tuple[Op, tuple[Op, ...]]]:
    for names, parts in _matches(GELU, output, makers, ({}, ())):
        yield (
            Elementwise(
                inputs=[names["x"]], output=output, activation=Activation(ActivationKind.GELU)
            ),
            parts,
        )
    for centred, pattern in NORMS:
        for names, parts in _matches(pattern, output, makers, ({}, ())):
            if (epsilon := _scalar(names["epsilon"])) is not None:
                yield (
                    Norm(inputs=[names["x"]], output=output, epsilon=epsilon, centred=centred),
                    parts,
                )


def _scalar(tensor: Tensor) -> float | None:
    return float(tensor.value.item()) if tensor.value is not None and tensor.size == 1 else None


def _matches(
    pattern: Pattern, tensor: Tensor, makers: Mapping[str, Op], so_far: Match
) -> Iterator[Match]:
    names, parts = so_far
    if isinstance(pattern, str):
        if names.get(pattern, tensor).name == tensor.name:
            yield names | {pattern: tensor}, parts
    elif isinstance(pattern, float):
        if isclose(_scalar(tensor) or 0, pattern, rel_tol=1e-6):
            yield so_far
    elif isinstance(pattern, list):
        for alternative in pattern:
            yield from _matches(alternative, tensor, makers, so_far)
    elif (op := makers.get(tensor.name)) and _action(op) == pattern[0] and tensor.is_float:
        for inputs in (op.inputs, op.inputs[::-1])[: 2 if pattern[0] in (ADD, MUL) else 1]:
            found: list[Match] = [(names, (*parts, op))]
            for operand, source in zip(pattern[1:], inputs, strict=True):
                found = [more for m in found for more in _matches(operand, source, makers, m)]
            yield from found


def _action(op: Op) -> Operation | str | None:
    if isinstance(op, Reduce):
        return MEAN if op.reduction is Reduction.MEAN else None
    return op.operation if isinstance(op, Elementwise) else None
