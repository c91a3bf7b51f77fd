"""3D convolutions and pools, made of 2D ones."""

from dataclasses import replace

import numpy as np

from backend.ir.tensor import Tensor, ceil_div
from backend.ops.base import READERS, Node, NodeError
from backend.ops.gather import emit_gather
from backend.ops.remap import emit_reshape, emit_slice, emit_transpose

WINDOWED = ("AveragePool", "Conv", "ConvTranspose", "MaxPool")
BY_AXIS = ("kernel_shape", "strides", "dilations", "output_padding", "output_shape")


def is_volume(node: Node) -> bool:
    return node.op_type in WINDOWED and node.input(0).rank == 5


def read_volume(node: Node) -> Tensor:
    return _read_pool(node) if "Pool" in node.op_type else _read_convolution(node)


def _along(node: Node, axes: slice, inputs: list[Tensor | None], shape: tuple[int, ...]) -> Tensor:
    """The node, on some of its three axes."""
    attributes = dict(node.attributes)
    attributes.update((name, attributes[name][-3:][axes]) for name in BY_AXIS if name in attributes)
    if pads := attributes.get("pads"):
        attributes["pads"] = pads[:3][axes] + pads[3:][axes]
    outputs = [replace(node.output, shape=shape)]
    made = READERS[node.op_type](
        replace(node, attributes=attributes, inputs=inputs, outputs=outputs)
    )
    assert isinstance(made, Tensor)
    return made


def _planes_as_batch(node: Node, source: Tensor) -> Tensor:
    """From [batch][channel][depth]...[height][width]. What lies between joins the channels."""
    batch, _, depth, *_, high, wide = source.shape
    source = emit_transpose(node, source, (0, 2, 1, *range(3, source.rank)))
    channels = source.size // (batch * depth * high * wide)
    return emit_reshape(node, source, (batch * depth, channels, high, wide), 1)


def _read_pool(node: Node) -> Tensor:
    """Over each plane, and then across the planes."""
    source = node.input(0)
    if node.attributes.get("ceil_mode") and node.attributes.get("count_include_pad"):
        raise NodeError("ONNX and onnxruntime disagree on count_include_pad with ceil_mode")
    batch, channels, depth = source.shape[:3]
    shape = (batch * depth, channels, *node.output.shape[3:])
    planes = _along(node, slice(1, 3), [_planes_as_batch(node, source)], shape)
    sides, area = planes.shape[2:], planes.shape[2] * planes.shape[3]
    lines = emit_reshape(node, planes, (batch, depth, channels, area), 2)
    lines = emit_transpose(node, lines, (0, 3, 2, 1))
    lines = emit_reshape(node, lines, (batch * area, channels, depth), 1)
    lines = _along(node, slice(1), [lines], (batch * area, channels, node.output.shape[2]))
    lines = emit_reshape(node, lines, (batch, *sides, channels, lines.shape[2]), 3)
    return emit_transpose(node, lines, (0, 3, 4, 1, 2))


def _read_convolution(node: Node) -> Tensor:
    """The planes that an output plane reads become more channels of a 2D convolution."""
    source, weights = node.float_input(0), node.weights(1)
    (batch, channels, depth, *sides), taps = node.output.shape, weights.shape[2]
    planes = _planes_read(node, source.shape[2], taps)
    if (outside := (planes < 0) | (planes >= source.shape[2])).any():
        planes[outside] = source.shape[2]
        source = emit_slice(node, source, {2: range(source.shape[2] + 1)})  # a plane of zeros
    source = _planes_as_batch(node, emit_gather(node, source, 2, node.literal(planes)))
    if node.op_type == "Conv":
        weights = weights.reshape(len(weights), -1, *weights.shape[3:])
    else:
        weights = weights.swapaxes(1, 2).reshape(-1, weights.shape[1], *weights.shape[3:])
    inputs = [source, node.literal(weights), node.optional(2)]
    result = _along(node, slice(1, 3), inputs, (batch * depth, channels, *sides))
    result = emit_reshape(node, result, (batch, depth, channels, *sides), 2)
    return emit_transpose(node, result, (0, 2, 1, 3, 4))


def _planes_read(node: Node, size: int, taps: int) -> np.ndarray:
    """For each output plane and tap. One that does not exist is out of range."""
    attributes, depth, is_forward = node.attributes, node.output.shape[2], node.op_type == "Conv"
    stride, dilation = (attributes.get(name, [1])[0] for name in ("strides", "dilations"))
    mode, (few, many) = attributes.get("auto_pad", "NOTSET"), (depth, size)[:: 2 * is_forward - 1]
    before = attributes.get("pads", [0])[0] if mode == "NOTSET" else 0
    if mode.startswith("SAME") or "output_shape" in attributes:
        reach = (few - 1) * stride + (taps - 1) * dilation + 1
        total = max(0, reach + attributes.get("output_padding", [0])[0] - many)
        before = total // 2 if mode == "SAME_UPPER" else ceil_div(total, 2)
    outputs, offsets = np.arange(depth)[:, None], np.arange(taps) * dilation - before
    if is_forward:
        return np.asarray(outputs * stride + offsets)
    return np.where((outputs - offsets) % stride, -1, (outputs - offsets) // stride)
