"""Make one op of each QuantizeLinear and the DequantizeLinear that undoes it."""

from dataclasses import replace

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import Op
from backend.ops.graph import Graph
from backend.ops.quantize import Direction, Quantize
from backend.ops.remap import Remap


def join_pairs(graph: Graph) -> Graph:
    makers = {op.output.name: op for op in graph.ops}
    # Backwards, keeping only what is still read, so that codes which nothing else reads drop out.
    needed, kept = {tensor.name for tensor in graph.outputs.values()}, []
    for op in reversed(graph.ops):
        if op.output.name in needed:
            first = makers.get(op.inputs[0].name)
            if isinstance(first, Quantize) and isinstance(op, Quantize) and _undoes(op, first):
                nodes = tuple(dict.fromkeys(first.nodes + op.nodes))
                op = replace(first, output=op.output, direction=Direction.BOTH, nodes=nodes)
            needed.update(tensor.name for tensor in op.inputs)
            kept.append(op)
    return replace(graph, ops=tuple(reversed(kept)))


def rounded_when_stored(first: Op, pair: Op) -> Op | None:
    """A rule for fusion. Any kernel can round what it stores."""
    if not (isinstance(pair, Quantize) and pair.direction is Direction.BOTH):
        return None
    is_view = isinstance(first, Remap) and first.is_view
    if is_view or first.levels or not first.output.is_float or not pair.fixed_levels:
        return None
    return replace(first, levels=pair.fixed_levels)


def _undoes(second: Quantize, first: Quantize) -> bool:
    directions = first.direction, second.direction
    return directions == (Direction.TO_CODES, Direction.TO_FLOATS) and all(
        map(_are_equal, first.inputs[1:], second.inputs[1:])
    )


def _are_equal(one: Tensor, other: Tensor) -> bool:
    if one.value is None or other.value is None:
        return one == other
    return np.array_equal(one.value, other.value)
