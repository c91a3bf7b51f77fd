"""The norms and pools that sum powers, made of other ops."""

from dataclasses import replace
from math import prod

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import Node, NodeError, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.pool import Pool, read_pool
from backend.ops.reduce import Reduction, emit_reduce
from backend.ops.remap import emit_reshape
from backend.ops.window import Window

TINY = 1e-30  # in place of a norm of zero


def _by(node: Node, operation: Operation, tensor: Tensor, number: float) -> Tensor:
    return emit_elementwise(node, operation, tensor, node.literal(number, np.float32))


def _emit_powers(node: Node, source: Tensor, power: int) -> Tensor:
    if power == 2:
        return emit_elementwise(node, Operation.MUL, source, source)
    return _by(node, Operation.POW, emit_elementwise(node, Operation.ABS, source), power)


@reads("LpNormalization", "GlobalLpPool")
def read_norm(node: Node) -> Tensor:
    source, power, pools = node.float_input(0), node.attributes.get("p", 2), "Pool" in node.op_type
    axes = range(2, source.rank) if pools else [node.axis(-1)]
    sums = emit_reduce(node, _emit_powers(node, source, power), axes, Reduction.SUM)
    norms = _by(node, Operation.POW, sums, 1 / power)
    if pools:
        return norms
    return emit_elementwise(node, Operation.DIV, source, _by(node, Operation.MAX, norms, TINY))


@reads("LpPool", limits="1D and 2D; no ceil_mode")
def read_power_pool(node: Node) -> Tensor:
    if node.attributes.get("ceil_mode"):
        raise NodeError("it has ceil_mode")
    power = node.attributes.get("p", 2)
    inputs: list[Tensor | None] = [_emit_powers(node, node.float_input(0), power)]
    attributes = node.attributes | {"count_include_pad": 1}
    means = read_pool(replace(node, op_type="AveragePool", attributes=attributes, inputs=inputs))
    assert isinstance(means, Tensor)
    sums = _by(node, Operation.MUL, means, prod(node.attributes["kernel_shape"]))
    return _by(node, Operation.POW, sums, 1 / power)


@reads("LRN")
def read_local_response(node: Node) -> Tensor:
    source, size, attributes = node.float_input(0), node.attributes["size"], node.attributes
    # Its window slides over the channels, so they become the rows of an image.
    shape = (source.shape[0], 1, source.shape[1], prod(source.shape[2:]))
    squares = emit_reshape(node, _emit_powers(node, source, 2), shape, 1)
    window = Window((size, 1), pad_before=((size - 1) // 2, 0), pad_after=(size // 2, 0))
    means = node.like(squares)
    node.emit(Pool(inputs=[squares], output=means, window=window, average=True, count_padding=True))
    means = emit_reshape(node, means, source.shape, source.axis)
    scale = _by(node, Operation.MUL, means, attributes.get("alpha", 1e-4))
    scale = _by(node, Operation.ADD, scale, attributes.get("bias", 1.0))
    scale = _by(node, Operation.POW, scale, attributes.get("beta", 0.75))
    return emit_elementwise(node, Operation.DIV, source, scale)
