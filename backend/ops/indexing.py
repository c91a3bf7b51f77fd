"""The ONNX nodes that choose values by their place, made of other ops."""

from math import prod

import numpy as np

from backend.ir.tensor import BOOL, INT, Tensor
from backend.ops.base import InvalidNodeError, Node, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.gather import emit_gather
from backend.ops.reduce import Reduction, emit_place, emit_reduce
from backend.ops.remap import emit_reshape
from backend.ops.rows import emit_rows


def emit_row_numbers(node: Node, source: Tensor, indices: Tensor, batches: int = 0) -> Tensor:
    """The place in C order that each list of indices names, among the source's first axes."""
    shape = indices.shape[:-1]
    limits = np.array(source.shape[batches:][: indices.shape[-1]])
    if len(limits) != indices.shape[-1] or shape[:batches] != source.shape[:batches]:
        raise InvalidNodeError("its indices have the wrong shape")
    strides = np.array([prod(limits[axis + 1 :]) for axis in range(len(limits))])
    starts = np.arange(prod(shape[:batches])) * prod(limits)
    starts = starts.reshape(shape[:batches] + (1,) * len(shape[batches:]))
    if (known := indices.value) is not None:
        if not np.all((-limits <= known) & (known < limits)):
            raise InvalidNodeError("an index is outside its axis")
        return node.literal(starts + (known % limits) @ strides, INT)
    rows = emit_elementwise(node, Operation.MOD, indices, node.literal(limits))
    if len(limits) > 1:
        rows = emit_elementwise(node, Operation.MUL, rows, node.literal(strides))
    rows = emit_reshape(node, emit_reduce(node, rows, [len(shape)], Reduction.SUM), shape)
    return emit_elementwise(node, Operation.ADD, rows, node.literal(starts)) if batches else rows


@reads("GatherND")
def read_gather_nd(node: Node) -> Tensor:
    """torch writes this for `x[rows, columns]`, as in the attention masks of `transformers`."""
    source, indices, batches = node.input(0), node.input(1), node.attributes.get("batch_dims", 0)
    joined = batches + indices.shape[-1]  # the axes that become one
    rows = emit_row_numbers(node, source, indices, batches)
    source = emit_reshape(node, source, (prod(source.shape[:joined]), *source.shape[joined:]))
    return emit_gather(node, source, 0, rows)


@reads("Trilu")
def read_triangle(node: Node) -> Tensor:
    source, shift = node.input(0), node.optional(1) or node.literal(0)
    rows, columns = (np.arange(size) for size in source.shape[-2:])
    diagonals = node.literal(rows[:, None])
    if shift.value is None:
        diagonals = emit_elementwise(node, Operation.ADD, diagonals, shift)
    else:
        diagonals = node.literal(rows[:, None] + shift.value.item())
    sides = [diagonals, node.literal(columns)][:: 1 if node.attributes.get("upper", 1) else -1]
    kept = emit_elementwise(node, Operation.LESS_OR_EQUAL, *sides, dtype=BOOL)
    return emit_elementwise(node, Operation.WHERE, source, node.literal(0, source.dtype), kept)


def _emit_marks(node: Node, places: Tensor, axis: int, numbers: np.ndarray) -> Tensor:
    """Which of the numbers, laid along an axis on which `places` has one value, equal it."""
    every = numbers.reshape(-1, *[1] * (places.rank - 1 - axis))
    return emit_elementwise(node, Operation.EQUAL, places, node.literal(every), dtype=BOOL)


@reads("OneHot")
def read_one_hot(node: Node) -> Tensor:
    shape, places = node.output.shape, node.input(0)
    axis = node.attributes.get("axis", -1) % len(shape)
    if places.is_float:
        places = emit_elementwise(node, Operation.COPY, places, dtype=INT)
    places = emit_reshape(node, places, (*shape[:axis], 1, *shape[axis + 1 :]))
    marks = [_emit_marks(node, places, axis, np.arange(shape[axis]) - n) for n in (0, shape[axis])]
    off, on = (emit_gather(node, node.input(2), 0, node.literal(index)) for index in (0, 1))
    return emit_elementwise(
        node, Operation.WHERE, on, off, emit_elementwise(node, Operation.MAX, *marks)
    )


@reads("Hardmax")
def read_hardmax(node: Node) -> Tensor:
    source = node.float_input(0)
    # Before opset 13 it spans every axis from `axis` on.
    axes = range(node.axis(1), source.rank) if node.opset < 13 else [node.axis(-1)]
    rows = emit_rows(node, source, axes)
    places = emit_place(node, rows, Reduction.MAX)
    marks = _emit_marks(node, places, rows.axis, np.arange(rows.layout.channels))
    result = emit_elementwise(node, Operation.COPY, marks, dtype=source.dtype)
    return emit_reshape(node, result, source.shape)
