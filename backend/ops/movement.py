"""The ONNX nodes that only move values."""

from itertools import accumulate

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import Node, NodeError, reads
from backend.ops.gather import emit_gather
from backend.ops.remap import emit_expand, emit_reshape, emit_slice, emit_transpose


@reads("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
def read_reshape(node: Node) -> Tensor:
    source = node.input(0)
    return (
        source
        if source.shape == node.output.shape
        else emit_reshape(node, source, node.output.shape)
    )


@reads("Dropout", limits="inference mode")
def read_dropout(node: Node) -> list[Tensor]:
    if node.constant(2):
        raise NodeError("it is in training mode")
    return [node.input(0), node.literal(np.broadcast_to(True, node.input(0).shape))]


@reads("Transpose")
def read_transpose(node: Node) -> Tensor:
    source = node.input(0)
    return emit_transpose(node, source, node.attributes.get("perm", range(source.rank)[::-1]))


@reads("Expand")
def read_expand(node: Node) -> Tensor:
    return emit_expand(node, node.input(0), node.output.shape)


@reads("Slice")
def read_slice(node: Node) -> Tensor:
    source, starts = node.input(0), node.argument("starts", 1)
    axes = node.argument("axes", 3, range(len(starts)))
    steps = node.argument("steps", 4, [1] * len(starts))
    parts = {}
    for axis, start, step in zip(axes, starts, steps, strict=True):
        size = source.shape[axis]
        start = min(max(start + size if start < 0 else start, 0), size - 1)
        parts[axis] = range(start, start + step * node.output.shape[axis], step)
    return emit_slice(node, source, parts)


@reads("Split")
def read_split(node: Node) -> list[Tensor]:
    source, axis = node.input(0), node.axis(0)
    sizes = [output.shape[axis] for output in node.outputs]
    return [
        emit_slice(node, source, {axis: range(end - size, end)})
        if size
        else node.literal(np.empty(output.shape, source.dtype))
        for output, size, end in zip(node.outputs, sizes, accumulate(sizes), strict=True)
    ]


@reads("Pad")
def read_pad(node: Node) -> Tensor:
    result, pads = node.input(0), node.argument("pads", 1)
    axes = node.argument("axes", 3, range(result.rank))
    sides = dict(zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True))
    mode = node.attributes.get("mode", "constant")
    if mode == "constant":
        parts = {a: range(-before, result.shape[a] + after) for a, (before, after) in sides.items()}
        return emit_slice(node, result, parts, np.ravel(node.argument("value", 2, 0))[0])
    for axis, (before, after) in sides.items():
        kept = np.arange(max(0, -before), result.shape[axis] + min(0, after))
        if before or after:
            indices = np.pad(kept, (max(0, before), max(0, after)), mode)
            result = emit_gather(node, result, axis, node.literal(indices))
    return result


@reads("Tile")
def read_tile(node: Node) -> Tensor:
    result = node.input(0)
    for axis, (size, wanted) in enumerate(zip(result.shape, node.output.shape, strict=True)):
        if wanted != size:
            result = emit_gather(node, result, axis, node.literal(np.arange(wanted) % size))
    return result


@reads("DepthToSpace", "SpaceToDepth")
def read_shuffle(node: Node) -> Tensor:
    source, block = node.input(0), node.attributes["blocksize"]
    batch, channels, high, wide = source.shape
    by_channel = node.attributes.get("mode") == "CRD"
    if node.op_type == "SpaceToDepth":
        shape = (batch, channels, high // block, block, wide // block, block)
        order = (0, 1, 3, 5, 2, 4) if by_channel else (0, 3, 5, 1, 2, 4)
    elif by_channel:
        shape, order = (batch, channels // block**2, block, block, high, wide), (0, 1, 4, 2, 5, 3)
    else:
        shape, order = (batch, block, block, channels // block**2, high, wide), (0, 3, 4, 1, 5, 2)
    moved = emit_transpose(node, emit_reshape(node, source, shape), order)
    return emit_reshape(node, moved, node.output.shape, 1)
