"""Products with a constant matrix. They run as 1x1 convolutions, with a pixel for each row."""

import numpy as np

from backend.ops.base import Node, NodeError, reads
from backend.ops.conv import Conv
from backend.ops.elementwise import Operation, emit_binary
from backend.ops.remap import emit_reshape, emit_transpose
from backend.tensor import Tensor, constant


def emit_product(node: Node, rows: Tensor, matrix: np.ndarray) -> Tensor:
    """rows @ matrix, with all but the last axis of `rows` flattened."""
    depth, width = matrix.shape
    flat = emit_reshape(node, rows, (rows.size // depth, depth))
    return node.emit(
        Conv(
            inputs=[flat],
            output=node.temporary((flat.shape[0], width)),
            weights=matrix.T.reshape(width, depth, 1, 1),
            bias=np.zeros(width, matrix.dtype),
        )
    )


@reads("MatMul")
def read_matmul(node: Node) -> None:
    matrix = node.weights(1)
    if matrix.ndim > 2:
        raise NodeError("its second input must be a matrix or a vector")
    product = emit_product(node, node.input(0), matrix.reshape(len(matrix), -1))
    emit_reshape(node, product, node.output.shape)


@reads("Gemm")
def read_gemm(node: Node) -> None:
    attributes, rows, matrix = node.attributes, node.input(0), node.weights(1)
    if attributes.get("transA"):
        rows = emit_transpose(node, rows, (1, 0))
    if attributes.get("transB"):
        matrix = matrix.T
    if rows.shape[1] != len(matrix):
        raise NodeError(f"its matrix {matrix.shape} does not fit its input {rows.shape}")
    if (alpha := attributes.get("alpha", 1.0)) != 1.0:
        matrix = matrix * np.float32(alpha)
    product = emit_product(node, rows, matrix)
    if (bias := node.constant(2)) is not None:
        scaled = np.asarray(bias * np.float32(attributes.get("beta", 1.0)))
        emit_binary(node, Operation.ADD, product, constant(f"{product.name}\0bias", scaled))
