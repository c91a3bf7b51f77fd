"""Merge ops, so that fewer tensors pass through memory.

Each rule takes an op and the producer of one of its inputs, which nothing else reads, and gives
one op that does the work of both. That op runs where the later of the two did.
"""

from collections import Counter
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from backend.graph import Graph
from backend.ops.activation import NO_ACTIVATION, NO_EPILOGUE, Activation, Epilogue, Kind
from backend.ops.base import Op
from backend.ops.conv import Conv
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.normalize import Norm
from backend.ops.remap import Remap
from backend.ops.window import Window
from backend.tensor import Tensor, is_wide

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


def _is_activation(op: Op) -> TypeGuard[Elementwise]:
    return (
        isinstance(op, Elementwise)
        and op.operation is Operation.COPY
        and op.activation != NO_ACTIVATION
    )


def _other_operand(op: Op, known: Op) -> Tensor:
    (operand,) = (tensor for tensor in op.inputs if tensor.name != known.output.name)
    return operand


def _gated(gate: Op, product: Op) -> Op | None:
    if (
        _is_activation(gate)
        and gate.activation.kind in GATED
        and isinstance(product, Elementwise)
        and product.operation is Operation.MUL
        and _other_operand(product, gate).name == gate.inputs[0].name
    ):
        return replace(gate, activation=replace(gate.activation, kind=GATED[gate.activation.kind]))
    return None


def _merge(first: Op, second: Op) -> Op | None:
    if isinstance(first, Remap) and isinstance(second, Remap):
        if (first.axes and second.axes) or (first.is_view and second.is_view):
            return None
        return replace(first if first.axes else second, inputs=first.inputs)
    if first.output.shape != second.output.shape:
        return None
    if _is_activation(second):
        return _activated(first, second.activation)
    affine = _channel_affine(first, second)
    if isinstance(first, Norm) and affine:
        scale, shift = affine
        return replace(first, scale=first.scale * scale, shift=first.shift * scale + shift)
    if not isinstance(first, Conv) or first.has_residual:
        return None
    if first.epilogue == NO_EPILOGUE and affine:
        scale, shift = affine
        weights = (
            first.weights if np.all(scale == 1) else first.weights * scale.reshape(-1, 1, 1, 1)
        )
        return replace(first, weights=weights, bias=first.bias * scale + shift)
    if isinstance(second, Elementwise) and second.operation is Operation.ADD:
        residual = _other_operand(second, first)
        if residual.shape == first.output.shape:
            return replace(first, inputs=[*first.inputs, residual])
    return None


def _activated(op: Op, activation: Activation) -> Op | None:
    if isinstance(op, Conv) and op.has_residual:
        free = op.epilogue.last == NO_ACTIVATION
        return replace(op, epilogue=replace(op.epilogue, last=activation)) if free else None
    if isinstance(op, Conv) and op.epilogue == NO_EPILOGUE:
        return replace(op, epilogue=Epilogue(activation))
    if isinstance(op, Elementwise) and op.activation == NO_ACTIVATION:
        # A cast from integers computes on integers, which have no activations.
        return replace(op, activation=activation) if op.inputs[0].is_float else None
    return None


def _channel_affine(first: Op, second: Op) -> tuple[np.ndarray, np.ndarray] | None:
    """If `second` is x * scale + shift with one constant of each a channel, those two."""
    one, zero = np.ones(1, np.float32), np.zeros(1, np.float32)
    if isinstance(second, Conv) and second.window == Window():
        plain = second.is_depthwise and second.epilogue == NO_EPILOGUE and not second.has_residual
        return (second.weights.ravel(), second.bias) if plain else None
    if isinstance(second, Elementwise) and second.operation in (Operation.ADD, Operation.MUL):
        operand = _other_operand(second, first)
        if operand.value is not None and operand.layout.pixels == 1 and not is_wide(operand.value):
            values = operand.value.astype(np.float32).ravel()
            return (one, values) if second.operation is Operation.ADD else (values, zero)
    return None
