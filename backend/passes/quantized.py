"""Merge each QuantizeLinear with the DequantizeLinear that undoes it, and with its producer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import Op
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.graph import Graph
from backend.ops.quantize import Direction, Quantize
from backend.ops.quantized_conv import QuantizedConv
from backend.ops.remap import Remap


def join_pairs(graph: Graph) -> Graph:
    makers = {op.output.name: op for op in graph.ops}
    # Backwards, keeping only what is still read, so that codes which nothing else reads drop out.
    needed, kept = {tensor.name for tensor in graph.outputs.values()}, []
    for op in reversed(graph.ops):
        if op.output.name in needed:
            first = makers.get(op.inputs[0].name)
            if (
                isinstance(first, Quantize)
                and isinstance(op, Quantize)
                and _undoes(op, first, makers)
            ):
                nodes = tuple(dict.fromkeys(first.nodes + op.nodes))
                op = replace(first, output=op.output, direction=Direction.BOTH, nodes=nodes)
                if op.output.levels and op.output.levels == op.inputs[0].levels:
                    op = Remap(inputs=op.inputs[:1], output=op.output, nodes=nodes)  # a view
            needed.update(tensor.name for tensor in op.inputs)
            kept.append(op)
    return replace(graph, ops=tuple(reversed(kept)))


def rounded_when_stored(first: Op, pair: Op) -> Op | None:
    """A rule for fusion. Any kernel can round what it stores."""
    if not (isinstance(pair, Quantize) and pair.direction is Direction.BOTH):
        return None
    is_view = isinstance(first, Remap) and first.is_view
    can_round = first.output.is_float and first.output.levels in (None, pair.output.levels)
    if isinstance(first, Elementwise):  # one on integers, such as a cast, has no fractions
        can_round &= any(tensor.is_float for tensor in first.inputs)
    return first if can_round and pair.output.levels and not is_view else None


def after_rounded_sum(conv: Op, op: Op) -> Op | None:
    """A rule for fusion. A convolution on codes can round its sum, and go on from there."""
    if not (isinstance(conv, QuantizedConv) and isinstance(op, Elementwise)):
        return None
    if conv.has_residual or conv.sum_levels or any(t.shape != op.output.shape for t in op.inputs):
        return None
    activates = op.operation is Operation.COPY and conv.output.levels and op.output.is_float
    if not (activates or op.operation is Operation.ADD):
        return None
    residual = [tensor for tensor in op.inputs if tensor.name != conv.output.name]
    epilogue = replace(conv.epilogue, last=op.activation)
    inputs = [*conv.inputs, *residual]
    return replace(conv, inputs=inputs, epilogue=epilogue, sum_levels=conv.output.levels)


def _undoes(second: Quantize, first: Quantize, makers: Mapping[str, Op]) -> bool:
    directions = first.direction, second.direction
    return directions == (Direction.TO_CODES, Direction.TO_FLOATS) and all(
        _are_equal(_unshaped(one, makers), _unshaped(other, makers))
        for one, other in zip(first.inputs[1:], second.inputs[1:], strict=True)
    )


def _unshaped(factor: Tensor, makers: Mapping[str, Op]) -> Tensor:
    """A computed scalar, as it was before each of its readers gave it their rank."""
    while factor.size == 1 and isinstance(op := makers.get(factor.name), Remap) and not op.axes:
        factor = op.inputs[0]
    return factor


def _are_equal(one: Tensor, other: Tensor) -> bool:
    if one.value is None or other.value is None:
        return one.name == other.name
    return np.array_equal(one.value, other.value)
