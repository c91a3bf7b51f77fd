"""Merge ops, so that fewer tensors pass through memory.

Each rule takes an op and the producer of one of its inputs, which nothing else reads, and gives
one op that does the work of both. That op runs where the later of the two did.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from backend.graph import Graph
from backend.ops.activation import NO_ACTIVATION, Kind
from backend.ops.base import Op
from backend.ops.conv import Conv
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.window import Window

# x * gate(x), as exporters write these activations.
GATED = {Kind.SIGMOID: Kind.SILU, Kind.HARD_SIGMOID: Kind.HARD_SWISH}


def fuse(graph: Graph) -> Graph:
    readers = Counter(tensor.name for op in graph.ops for tensor in op.inputs)
    readers.update(tensor.name for tensor in graph.outputs.values())
    done: dict[str, Op] = {}  # by output, in running order

    def merge_with_a_producer(op: Op) -> Op | None:
        producers = [done.get(tensor.name) for tensor in op.inputs]
        for producer in producers:
            if producer is None or readers[producer.output.name] > 1:
                continue
            if merged := _gated(producer, op):
                readers[merged.inputs[0].name] -= 1
            elif not (merged := _merge(producer, op)):
                continue
            del done[producer.output.name]
            nodes = tuple(dict.fromkeys(producer.nodes + op.nodes))
            return replace(merged, output=op.output, nodes=nodes)
        return None

    for op in graph.ops:
        while merged := merge_with_a_producer(op):
            op = merged
        done[op.output.name] = op
    return replace(graph, ops=tuple(done.values()))


def _is_activation(op: Op) -> bool:
    return isinstance(op, Elementwise) and op.operation is Operation.COPY


def _gated(gate: Op, product: Op) -> Op | None:
    if not (isinstance(gate, Elementwise) and isinstance(product, Elementwise)):
        return None
    if (
        _is_activation(gate)
        and gate.activation.kind in GATED
        and product.operation is Operation.MUL
        and set(product.inputs) == {gate.inputs[0], gate.output}
    ):
        return replace(gate, activation=replace(gate.activation, kind=GATED[gate.activation.kind]))
    return None


def _merge(first: Op, second: Op) -> Op | None:
    if first.output.shape != second.output.shape:
        return None
    if isinstance(second, Elementwise) and _is_activation(second):
        if isinstance(first, Conv) and first.has_residual:
            if first.last_activation == NO_ACTIVATION:
                return replace(first, last_activation=second.activation)
        elif isinstance(first, Conv | Elementwise) and first.activation == NO_ACTIVATION:
            return replace(first, activation=second.activation)
        return None
    if not isinstance(first, Conv) or first.has_residual:
        return None
    if first.activation == NO_ACTIVATION and (affine := _channel_affine(first, second)):
        scale, shift = affine
        weights = (
            first.weights if np.all(scale == 1) else first.weights * scale.reshape(-1, 1, 1, 1)
        )
        return replace(first, weights=weights, bias=first.bias * scale + shift)
    if isinstance(second, Elementwise) and second.operation is Operation.ADD:
        (residual,) = (tensor for tensor in second.inputs if tensor != first.output)
        if residual.shape == first.output.shape:
            return replace(first, inputs=[*first.inputs, residual])
    return None


def _channel_affine(first: Op, second: Op) -> tuple[np.ndarray, np.ndarray] | None:
    """If `second` is x * scale + shift with one constant of each a channel, those two."""
    one, zero = np.ones(1, np.float32), np.zeros(1, np.float32)
    if isinstance(second, Conv) and second.window == Window():
        per_channel = second.groups == second.output.layout.channels == len(second.weights)
        plain = second.activation == NO_ACTIVATION and not second.has_residual
        return (second.weights.ravel(), second.bias) if per_channel and plain else None
    if isinstance(second, Elementwise) and second.operation in (Operation.ADD, Operation.MUL):
        (operand,) = (tensor for tensor in second.inputs if tensor != first.output)
        if operand.value is not None and operand.layout.pixels == 1:
            values = operand.value.ravel()
            return (one, values) if second.operation is Operation.ADD else (values, zero)
    return None
