"""Merge ops, so that fewer tensors pass through memory.

Each rule takes an op and the producer of one of its inputs, which nothing else reads, and gives
one op that does the work of both. That op runs where the later of the two did.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from backend.ir.tensor import Tensor, is_wide
from backend.ops.activation import NO_ACTIVATION, NO_EPILOGUE, Activation, ActivationKind, Epilogue
from backend.ops.base import Op
from backend.ops.chained import Gated, Separable
from backend.ops.conv import Conv
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.graph import Graph
from backend.ops.matmul import MatMul
from backend.ops.normalize import Norm, Softmax
from backend.ops.quantized_conv import QuantizedConv
from backend.ops.remap import Remap, input_axes
from backend.passes.quantized import after_rounded_sum, join_pairs, rounded_when_stored

# x * gate(x), as exporters write these activations.
GATED = {
    ActivationKind.SIGMOID: ActivationKind.SILU,
    ActivationKind.HARD_SIGMOID: ActivationKind.HARD_SWISH,
}
# A matrix product scales its terms, not their sum. A smaller factor could take them out of half.
LEAST_SCALE = 1 / 32


def fuse(graph: Graph) -> Graph:
    # Chaining comes after each convolution has taken in what follows it. Rounding is last, so no
    # other rule meets an op that rounds.
    graph = join_pairs(_apply(_apply(graph, _merge), _chain))
    return _apply(_apply(graph, rounded_when_stored), after_rounded_sum)


def _apply(graph: Graph, rule: Callable[[Op, Op], Op | None]) -> Graph:
    readers = Counter(tensor.name for op in graph.ops for tensor in op.inputs)
    readers.update(tensor.name for tensor in graph.outputs.values())
    done: dict[str, Op] = {}  # by output, in running order

    def merge_with_a_producer(op: Op) -> Op | None:
        for producer in [done.get(tensor.name) for tensor in op.inputs]:
            if producer and readers[producer.output.name] == 1 and (merged := rule(producer, op)):
                readers.subtract(tensor.name for tensor in (*producer.inputs, *op.inputs))
                readers.update(tensor.name for tensor in merged.inputs)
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
    if merged := _gated(first, second) or _around_product(first, second):
        return merged
    if isinstance(second, Conv) and second.has_residual and _only_adds_channels(first):
        source, residual = second.inputs
        if residual.name == first.output.name:
            epilogue = replace(second.epilogue, narrow_residual=True)
            return replace(second, inputs=[source, *first.inputs], epilogue=epilogue)
    if first.output.shape != second.output.shape:
        return None
    if isinstance(second, Softmax):
        return _masked(first, second)
    if _is_activation(second):
        return _activated(first, second.activation)
    if type(first) is Conv and (prelu := _prelu(first, second)):
        return _activated(first, prelu)
    affine = _channel_affine(first, second)
    if isinstance(first, Norm) and affine:
        scale, shift = affine
        return replace(first, scale=first.scale * scale, shift=first.shift * scale + shift)
    if not isinstance(first, Conv) or first.has_residual:
        return None
    if first.epilogue == NO_EPILOGUE and affine:
        return first.scaled(*affine)
    if isinstance(second, Elementwise) and second.operation is Operation.ADD:
        residual = _other_operand(second, first)
        if residual.shape == first.output.shape:
            return replace(first, inputs=[*first.inputs, residual])
    return None


def _only_adds_channels(op: Op) -> bool:
    """Whether it puts channels of zeros after those of its input."""
    source = op.inputs[0]
    if not isinstance(op, Remap) or op.fill or source.value is not None:
        return False
    axes, channels = input_axes(source), op.output.layout.channels
    if source.axis != op.output.axis or not axes or channels < source.layout.channels:
        return False
    axes[source.axis] = axes[source.axis]._replace(size=channels)
    return op.axes == tuple(axes) and op.output.shape == tuple(axis.size for axis in axes)


def _prelu(conv: Conv, op: Op) -> Activation | None:
    if _is_plain(op, Operation.PRELU):
        slopes = op.inputs[1]
        if slopes.value is not None and slopes.layout.pixels == 1 and not is_wide(slopes.value):
            each = np.broadcast_to(slopes.value.ravel(), conv.output.layout.channels)
            return Activation(ActivationKind.PRELU, slopes=tuple(each.tolist()))
    return None


def _around_product(first: Op, second: Op) -> Op | None:
    """Moves and scales on either side of a matrix product become part of it."""
    if isinstance(second, MatMul):
        if isinstance(first, Remap):
            return second.reading_through(first)
        if scaling := _scaling(first, second.scale):
            return replace(second.reading(first.output, scaling[0]), scale=scaling[1])
    elif isinstance(first, MatMul):
        if isinstance(second, Remap):
            return first.writing_through(second)
        if scaling := _scaling(second, first.scale):
            return replace(first, scale=scaling[1])
    return None


def _scaling(op: Op, so_far: float) -> tuple[Tensor, float] | None:
    """If `op` only scales a tensor down by a constant: that tensor, and the combined factor."""
    divides = _is_plain(op, Operation.DIV)
    if not (divides or _is_plain(op, Operation.MUL)):
        return None
    for source, number in [op.inputs] if divides else [op.inputs, op.inputs[::-1]]:
        if number.value is not None and number.size == 1 and source.value is None:
            value = float(number.value.item())
            factor = so_far / value if divides and value else so_far * value
            fits = LEAST_SCALE <= factor <= 1 and source.layout == op.output.layout
            return (source, factor) if fits else None
    return None


def _masked(add: Op, softmax: Softmax) -> Op | None:
    if _is_plain(add, Operation.ADD) and len(softmax.inputs) == 1:
        for scores, mask in (add.inputs, add.inputs[::-1]):
            if scores.shape == add.output.shape and mask.layout.channels == scores.layout.channels:
                return replace(softmax, inputs=[scores, mask])
    return None


def _chain(first: Op, conv: Op) -> Op | None:
    """Gives a 1x1 convolution the op that makes its input, if its kernel can do that work too."""
    if not (isinstance(conv, Conv) and conv.is_pointwise and conv.groups == 1):
        return None
    if any(isinstance(op, QuantizedConv) for op in (first, conv)):
        return None
    source, *residual = conv.inputs
    if source.name != first.output.name or conv.is_depthwise:
        return None
    if isinstance(first, Conv) and first.is_depthwise and not first.has_residual:
        if first.epilogue.first.slopes:
            return None
        inputs = [*first.inputs, *residual]
        return Separable(inputs=inputs, output=conv.output, first=first, conv=conv)
    if _is_plain(first, Operation.MUL):
        for values, gate in (first.inputs, first.inputs[::-1]):
            if (
                values.shape == source.shape
                and gate.size == gate.layout.channels == source.layout.channels
            ):
                inputs = [values, gate, *residual]
                return Gated(inputs=inputs, output=conv.output, first=first, conv=conv)
    return None


def _is_plain(op: Op, operation: Operation) -> bool:
    return (
        isinstance(op, Elementwise)
        and (op.operation, op.activation) == (operation, NO_ACTIVATION)
        and op.output.is_float
    )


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
    if type(second) is Conv and second.is_pointwise:
        plain = second.is_depthwise and second.epilogue == NO_EPILOGUE and not second.has_residual
        return (second.weights.ravel(), second.bias) if plain else None
    if isinstance(second, Elementwise) and second.operation in (Operation.ADD, Operation.MUL):
        operand = _other_operand(second, first)
        if operand.value is not None and operand.layout.pixels == 1 and not is_wide(operand.value):
            values = operand.value.astype(np.float32).ravel()
            return (one, values) if second.operation is Operation.ADD else (values, zero)
    return None
