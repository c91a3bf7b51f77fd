"""Matrix products. One with a constant matrix runs as a 1x1 convolution, a pixel for each row."""

from dataclasses import replace
from math import prod

import numpy as np

from backend.ir.quantization import Quantized, reshaped
from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, Node, NodeError, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.matmul import MatMul
from backend.ops.quantized_conv import conv_of
from backend.ops.remap import emit_expand, emit_layout, emit_reshape, emit_transpose


def emit_product(node: Node, left: Tensor, right: Tensor) -> Tensor:
    """left @ right, where both have at least two axes."""
    if left.shape[-1] != right.shape[-2]:
        raise InvalidNodeError(f"it cannot multiply {left.shape} by {right.shape}")
    width = right.shape[-1]
    if (weights := _as_weights(right)) is not None:
        left = emit_layout(node, left, -1)
        return node.emit(
            conv_of(
                reshaped(weights, (width, left.shape[-1], 1, 1)),
                inputs=[left],
                output=node.like(left, (*left.shape[:-1], width)),
                bias=np.zeros(width, np.float32),
            )
        )
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])

    def operand(tensor: Tensor) -> Tensor:
        if prod(tensor.shape[:-2]) not in (1, prod(batch)):
            tensor = emit_expand(node, tensor, batch + tensor.shape[-2:])
        return emit_layout(node, tensor, -1)

    output = node.tensor((*batch, left.shape[-2], width), left.dtype, -1)
    return node.emit(MatMul.of(operand(left), operand(right.expanded()), output))


def _as_weights(matrix: Tensor) -> np.ndarray | Quantized | None:
    """A constant matrix, with a row for each output."""
    if matrix.rank == 2 and matrix.quantized:
        return matrix.quantized.transposed((1, 0))
    if matrix.rank == 2 and matrix.value is not None:
        return matrix.value.astype(np.float32, copy=False).T
    return None


@reads("MatMul", limits="floats")
def read_matmul(node: Node) -> Tensor:
    left, right = node.float_input(0), node.float_input(1)
    if left.rank == 1:
        left = emit_reshape(node, left, (1, left.size))
    if right.rank == 1:
        right = emit_reshape(node, right.expanded(), (right.size, 1), -1)
    return emit_reshape(node, emit_product(node, left, right), node.output.shape, -1)


@reads("Gemm", limits="float matrices")
def read_gemm(node: Node) -> Tensor:
    def operand(index: int, flag: str) -> Tensor:
        tensor = node.float_input(index)
        if tensor.rank != 2:
            raise NodeError("its inputs must be matrices")
        if not node.attributes.get(flag):
            return tensor
        if tensor.quantized:
            turned = tensor.quantized.transposed((1, 0))
            return replace(node.like(tensor, turned.shape), quantized=turned)
        if tensor.value is not None:
            return node.literal(tensor.value.T)
        return emit_transpose(node, tensor, (1, 0))

    def scaled(tensor: Tensor, name: str) -> Tensor:
        if (factor := node.attributes.get(name, 1.0)) == 1.0:
            return tensor
        if tensor.value is not None:
            return node.literal(tensor.value * np.float32(factor))
        return emit_elementwise(node, Operation.MUL, tensor, node.literal(factor, np.float32))

    product = scaled(emit_product(node, operand(0, "transA"), operand(1, "transB")), "alpha")
    if bias := node.optional(2):
        return emit_elementwise(node, Operation.ADD, product, scaled(bias, "beta"))
    return product
