"""Convolutions, pools and resizing, which work on planar tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backend.ir.tensor import ceil_div
from backend.tflite.builder import LONGEST_TABLE, LiteBuilder, Planar
from backend.tflite.graph import DYNAMIC, LiteCall, LiteTensor
from backend.tflite.operators.elementwise import activated
from backend.tflite.operators.products import bias_of, weights_of
from backend.tflite.operators.registry import translates
from backend.tflite.schema import (
    BilinearOptions,
    ConvOptions,
    DepthwiseOptions,
    IntegerOptions,
    NearestOptions,
    PoolOptions,
    TransposeConvOptions,
    WindowOptions,
)


@translates("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(b: LiteBuilder, call: LiteCall) -> str:
    source, weights = call.inputs[:2]
    if call.op == "CONV_2D":
        options, order = call.options(ConvOptions), (0, 3, 1, 2)
        groups = source.shape[3] // weights.shape[3] if source.shape[3:] > (0,) else 1
    else:
        options, order, groups = call.options(DepthwiseOptions), (3, 0, 1, 2), source.shape[3]
    kernel, dilations = weights.shape[1:3], (options.dilation_y, options.dilation_x)
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilations, strict=True)]
    window = _window(source, options, spans)
    if "pads" in window:
        source, window["pads"] = _unpadded(b, source, window["pads"])
    result = b.node(
        "Conv",
        b.read(source, planar=True),
        weights_of(b, source, weights, order),
        bias_of(call, 2),
        kernel_shape=kernel,
        dilations=dilations,
        group=groups,
        **window,
    )
    return Planar(activated(b, call, result, options.activation))


def _window(source: LiteTensor, options: WindowOptions, spans: Sequence[int]) -> dict[str, Any]:
    strides, sizes = (options.stride_y, options.stride_x), source.shape[1:3] or (DYNAMIC, DYNAMIC)
    if options.is_valid:
        return {"strides": strides, "pads": [0] * 4}
    if DYNAMIC in sizes and strides != (1, 1) and max(spans) > 1:
        return {"strides": strides, "auto_pad": "SAME_UPPER"}
    totals = [_same_padding(*axis) for axis in zip(sizes, strides, spans, strict=True)]
    return {"strides": strides, "pads": [t // 2 for t in totals] + [t - t // 2 for t in totals]}


def _same_padding(size: int, stride: int, span: int) -> int:
    return max(0, (ceil_div(size, stride) - 1) * stride + span - size)


def _unpadded(b: LiteBuilder, source: LiteTensor, pads: list[int]) -> tuple[LiteTensor, list[int]]:
    """LiteRT has only two paddings, so any other is a PAD, which ONNX's Conv does itself."""
    maker = b.makers.get(source)
    if maker and maker.op == "PAD" and (sides := maker.inputs[1].data) is not None:
        inner = maker.inputs[0]
        if sides.shape == (4, 2) and not sides[[0, 3]].any() and sides.min() >= 0:
            return inner, (sides[1:3].T.ravel() + pads).tolist()
    return source, pads


@translates("TRANSPOSE_CONV")
def transpose_conv(b: LiteBuilder, call: LiteCall) -> str:
    options, (_, weights, source) = call.options(TransposeConvOptions), call.inputs[:3]
    strides = (options.stride_y, options.stride_x)
    result = spread(b, call, (source, weights, bias_of(call, 3)), strides, options.is_valid)
    return Planar(activated(b, call, result, options.activation))


def spread(
    b: LiteBuilder,
    call: LiteCall,
    operands: tuple[LiteTensor, LiteTensor, LiteTensor | None],
    strides: tuple[int, int],
    is_valid: bool,
) -> str:
    """A transposed convolution. It is padded as the convolution from its output to its input."""
    (source, weights, bias), before, after = operands, [], []
    for axis, stride in enumerate(strides, 1):
        size, span, wanted = source.shape[axis], weights.shape[axis], call.output.shape[axis]
        if DYNAMIC in (size, wanted):  # any size gives the same padding
            size, wanted = 1, max(span, stride) if is_valid else stride
        before.append(0 if is_valid else _same_padding(wanted, stride, span) // 2)
        after.append((size - 1) * stride + span - before[-1] - wanted)
    return b.node(
        "ConvTranspose",
        b.read(source, planar=True),
        weights_of(b, source, weights, (3, 0, 1, 2)),
        bias,
        strides=strides,
        pads=before + [max(0, side) for side in after],
        output_padding=[max(0, -side) for side in after],
    )


@translates("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D")
def pool(b: LiteBuilder, call: LiteCall) -> str:
    source, options = call.inputs[0], call.options(PoolOptions)
    kernel, x = (options.height, options.width), b.read(source, planar=True)
    op, window = "MaxPool" if "MAX" in call.op else "AveragePool", _window(source, options, kernel)
    if call.op == "L2_POOL_2D":
        x = b.node("Mul", x, x)
    if kernel == source.shape[1:3] and call.output.shape[1:3] == (1, 1) and not any(window["pads"]):
        result = b.node(f"Global{op}", x)
    else:
        result = b.node(op, x, kernel_shape=kernel, **window)
    if call.op == "L2_POOL_2D":
        result = b.node("Sqrt", result)
    return Planar(activated(b, call, result, options.activation))


@translates("RESIZE_BILINEAR")
def resize_bilinear(b: LiteBuilder, call: LiteCall) -> str:
    return _resize(b, call, call.options(BilinearOptions), mode="linear")


@translates("RESIZE_NEAREST_NEIGHBOR")
def resize_nearest(b: LiteBuilder, call: LiteCall) -> str:
    (source, sizes), options = call.inputs, call.options(NearestOptions)
    sides = source.shape[1:3] + call.output.shape[1:3]
    if sizes.data is None or DYNAMIC in sides or max(sides) > LONGEST_TABLE:
        rounds = options.aligns_corners or options.half_pixel
        rounding = "round_prefer_ceil" if rounds else "floor"
        return _resize(b, call, options, mode="nearest", nearest_mode=rounding)
    # Resize divides by the scale where LiteRT multiplies, so a tie could fall on another pixel.
    result = b.read(source, planar=True)
    for axis, size, wanted in zip((2, 3), source.shape[1:3], call.output.shape[1:3], strict=True):
        ends = int(options.aligns_corners and wanted > 1)
        at = np.arange(wanted, dtype=np.float32) + np.float32(options.half_pixel / 2)
        at *= np.float32(size - ends) / np.float32(wanted - ends)
        nearest = np.floor(at.astype(float) + options.aligns_corners / 2).clip(0, size - 1)
        result = b.node("Gather", result, nearest.astype(np.int64), axis=axis)
    return Planar(result)


def _resize(b: LiteBuilder, call: LiteCall, options: BilinearOptions, **modes: str) -> str:
    source, sizes = call.inputs
    centres = "half_pixel" if options.half_pixel else "asymmetric"
    modes["coordinate_transformation_mode"] = "align_corners" if options.aligns_corners else centres
    x = b.read(source, planar=True)
    return Planar(b.node("Resize", x, None, None, b.indices(sizes), axes=[2, 3], **modes))


@translates("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def shuffle(b: LiteBuilder, call: LiteCall) -> str:
    op, block = call.op.title().replace("_", ""), call.options(IntegerOptions).first
    return Planar(b.node(op, b.read(call.inputs[0], planar=True), blocksize=block))
