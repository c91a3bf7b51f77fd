"""MediaPipe's custom operators.

A *transform* is a 1x4x4 matrix that takes (x, y, 0, 1) in a crop to its place in the whole image.
"""

import struct
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import FLOAT, INDEX, LiteBuilder, Planar
from backend.tflite.graph import LiteCall
from backend.tflite.operators.images import spread
from backend.tflite.operators.registry import translates

VALID = 2  # among the paddings of LiteRT's C structures, which these operators' options are
LARGEST_CROP = 1024


@translates("Convolution2DTransposeBias")
def transpose_conv_with_bias(b: LiteBuilder, call: LiteCall) -> str:
    padding, across, down = struct.unpack_from("<3i", call.table.custom_options)
    source, weights, bias = call.inputs
    return Planar(spread(b, call, (source, weights, bias), (down, across), padding == VALID))


@translates("MaxPoolingWithArgmax2D")
def pool_with_places(b: LiteBuilder, call: LiteCall) -> list[str]:
    """The second output is each peak's place in its window, as a float."""
    _, high, wide, channels = call.output.fixed_shape
    down, across = _tile(call, call.output.shape, call.inputs[0].shape)
    split = b.node("Reshape", call.inputs[0], [-1, high, down, wide, across, channels])
    tiles = b.node("Transpose", split, perm=(0, 1, 3, 2, 4, 5))
    tiles = b.node("Reshape", tiles, [-1, high, wide, down * across, channels])
    x = b.read(call.inputs[0], planar=True)
    peaks = b.node("MaxPool", x, kernel_shape=(down, across), strides=(down, across))
    places = b.cast(b.node("ArgMax", tiles, axis=3, keepdims=0), FLOAT)
    return [Planar(peaks), b.node("Add", places, np.float32(0.1))]  # as MediaPipe's, for truncating


@translates("MaxUnpooling2D")
def unpool(b: LiteBuilder, call: LiteCall) -> str:
    down, across = _tile(call, call.inputs[0].fixed_shape, call.output.shape)
    values, places = (b.node("Unsqueeze", tensor, [2, 4]) for tensor in call.inputs)
    each = b.node("Reshape", b.node("Range", 0, down * across, 1), [down, 1, across, 1])
    tiles = b.node("Where", b.node("Equal", b.cast(places, INDEX), each), values, np.float32(0))
    return b.node("Reshape", tiles, list(call.output.shape))


def _tile(call: LiteCall, small: tuple[int, ...], large: tuple[int, ...]) -> tuple[int, int]:
    _, across, down, width, height = struct.unpack_from("<5i", call.table.custom_options)
    if (down, across) != (height, width) or large[1:3] != (small[1] * down, small[2] * across):
        raise UntranslatableError("whose windows do not tile the image")
    return down, across


@translates("Landmarks2TransformMatrix")
def landmarks_to_transform(b: LiteBuilder, call: LiteCall) -> str:
    """The crop around some landmarks, turned so that two others lie at a given angle."""
    options = _options(call)
    points = b.node("Slice", b.node("Reshape", call.inputs[0], [-1, 3]), [0], [2], [1])
    left, right = (
        b.node("Gather", points, [options[f"{side}_rotation_idx"].AsInt])
        for side in ("left", "right")
    )
    line = b.node("Sub", right, left)
    # A line of no length points right.
    length = b.node("ReduceL2", line)
    is_dot = b.node("Equal", length, np.float32(0))
    along = b.node("Where", is_dot, np.array([[1, 0]], FLOAT), b.node("Div", line, length))
    # The crop's axes, a row each: the line, turned back by the angle, and its normal.
    angle = options["target_rotation_radians"].AsFloat
    cos, sin = np.cos(angle), np.sin(angle)
    turns = np.array([[cos, -sin, sin, cos], [sin, cos, -cos, sin]], FLOAT)
    axes = b.node("Reshape", b.node("MatMul", along, turns), [2, 2])
    subset = options["subset_idxs"].AsTypedVector
    chosen = b.node("Gather", points, [subset[at].AsInt for at in range(len(subset))])
    turned = b.node("MatMul", chosen, b.node("Transpose", axes))
    low, high = (b.node(op, turned, [0]) for op in ("ReduceMin", "ReduceMax"))
    size, middle = (
        b.node("Sub", high, low),
        b.node("Mul", b.node("Add", low, high), np.float32(0.5)),
    )
    scales = np.array([options["scale_x"].AsFloat, options["scale_y"].AsFloat], FLOAT)
    sides = np.array([options["output_width"].AsInt, options["output_height"].AsInt], FLOAT)
    corner = b.node("MatMul", b.node("Sub", middle, b.node("Mul", size, scales / 2)), axes)
    steps = b.node("Mul", b.node("Transpose", axes), b.node("Mul", size, scales / sides))
    top = b.node("Concat", steps, np.zeros((2, 1), FLOAT), b.node("Transpose", corner), axis=1)
    whole = b.node("Concat", top, np.eye(4, dtype=FLOAT)[2:], axis=0)
    return b.node("Reshape", whole, [1, 4, 4])


@translates("TransformLandmarks")
def transform_landmarks(b: LiteBuilder, call: LiteCall) -> str:
    _check_version(call)
    landmarks = call.inputs[0]
    flat, depth = (b.node("Slice", landmarks, [at], [at + 2], [2]) for at in (0, 2))
    moved = _transformed(b, call, flat)
    return b.node("Concat", moved, depth, axis=2) if landmarks.shape[2] > 2 else moved


@translates("TransformTensorBilinear")
def crop(b: LiteBuilder, call: LiteCall) -> str:
    """A pixel whose centre falls outside those of the image is zero."""
    _check_version(call)
    _, high, wide, _ = call.inputs[0].fixed_shape
    if max(sides := call.output.fixed_shape[1:3]) > LARGEST_CROP:
        raise UntranslatableError(f"to a side of over {LARGEST_CROP}")
    centres = np.indices(sides, FLOAT)[::-1].transpose(1, 2, 0)[None] + np.float32(0.5)
    at = b.node("Sub", _transformed(b, call, centres), np.float32(0.5))
    reach = np.array([max(1, wide - 1), max(1, high - 1)], FLOAT)
    grid = b.node("Sub", b.node("Div", at, reach / 2), np.float32(1))
    image = b.node("GridSample", b.read(call.inputs[0], planar=True), grid, align_corners=1)
    inside = b.node("LessOrEqual", b.node("ReduceMax", b.node("Abs", grid), [3]), np.float32(1))
    mask = b.node("Reshape", b.cast(inside, FLOAT), [1, 1, *sides])
    return Planar(b.node("Mul", image, mask))


def _transformed(b: LiteBuilder, call: LiteCall, points: str | np.ndarray) -> str:
    """Points with (x, y) along their last axis, moved by the call's second input."""
    columns = b.node("Transpose", b.node("Reshape", call.inputs[1], [4, 4]))
    turn, shift = (b.node("Slice", columns, [a, 0], [z, 2]) for a, z in ((0, 2), (3, 4)))
    return b.node("Add", b.node("MatMul", points, turn), shift)


def _options(call: LiteCall) -> Any:
    _check_version(call)
    return flexbuffers.GetRoot(bytes(call.table.custom_options)).AsMap


def _check_version(call: LiteCall) -> None:
    if call.version != 2:
        raise UntranslatableError(f"of version {call.version}")
