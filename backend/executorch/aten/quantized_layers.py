"""Fused quantized ops, taken apart again: dequantize, compute in floats, quantize.

The Vulkan delegate pads scales, biases and rows of weights, and reorders a convolution's weights.
The sums of weights that it stores are not needed.
"""

from typing import Any

import numpy as np
from ml_dtypes import int4

from backend.executorch.aten.elementwise import activate
from backend.executorch.aten.layers import Sides, convolution, linear
from backend.executorch.aten.quantization import per_row, per_tensor, row_weights, stored
from backend.executorch.aten.registry import translates
from backend.executorch.builder import FLOAT, Builder
from backend.executorch.calls import PteTensor, WeightScales, scaled_weights

CODES = np.dtype("int8")


@translates("q8ta_conv2d", "q8ta_conv2d_pw", "q8ta_conv2d_dw", "q8ta_conv2d_transposed")
def integer_convolution(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    scale, zero, packed, _, scales, out_scale, out_zero, bias, *window = args
    kernel, stride, padding, *output_padding, dilation, groups, activation = window
    outputs, transposed = out.shape[1], bool(output_padding)
    codes = _filters(stored(packed), outputs, x.shape[1] // groups, kernel)
    if transposed:
        codes = codes.reshape(groups, -1, *codes.shape[1:]).swapaxes(1, 2)
        codes = codes.reshape(x.shape[1], -1, *kernel)
    axis = int(transposed)
    weights = scaled_weights(codes, WeightScales(stored(scales)[: codes.shape[axis]], None, axis))
    settings = stride, padding, dilation, transposed, output_padding[0] if transposed else []
    floats = _floats(build, x, scale, zero)
    result = convolution(build, out, floats, weights, _unpadded(bias, outputs), *settings, groups)
    return _codes(build, activate(build, out, result, activation), out_scale, out_zero)


@translates("q8ta_linear", "q8ta_linear_gemv")
def integer_linear(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    *product, out_scale, out_zero, bias, activation = args
    result = linear_of_codes(build, out, x, *product, bias)
    return _codes(build, activate(build, out, result, activation), out_scale, out_zero)


@translates("linear_q8ta_q8csw")
def linear_of_codes(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    scale, zero, weights, _, scales, bias = args
    if x.dtype != CODES:
        x = build.tensor(_codes(build, x, scale, zero), x.shape, CODES)
    return int8_weights(build, out, _floats(build, x, scale, zero), weights, scales, bias)


@translates("_weight_int8pack_mm")
def int8_weights(
    build: Builder,
    out: PteTensor,
    x: PteTensor,
    codes: PteTensor,
    scales: PteTensor,
    bias: PteTensor | None = None,
) -> str:
    outputs = out.shape[-1]
    weights = row_weights(stored(codes)[:, : x.shape[-1]], stored(scales).ravel()[:outputs])
    return linear(build, out, x, weights, _unpadded(bias, outputs))


@translates("linear_qcs4w")
def int4_weights(
    build: Builder, out: PteTensor, x: PteTensor, packed: PteTensor, scales: PteTensor
) -> str:
    codes = _nibbles(packed, low_first=False)[:, : x.shape[-1]]
    return linear(build, out, x, row_weights(codes, stored(scales)), None)


@translates("linear_q4gsw")
def int4_blocks(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    packed, scales, block, bias = args
    outputs, codes = out.shape[-1], _nibbles(packed, low_first=True)[:, : x.shape[-1]]
    weights = row_weights(codes, stored(scales).T[:outputs], block=block)
    return linear(build, out, x, weights, _unpadded(bias, outputs))


@translates("linear_dq8ca_q4gsw")
def rounded_rows_by_int4_blocks(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    row_scales, row_zeros, packed, _, *rest = args
    for op, dtype in (("QuantizeLinear", CODES), ("DequantizeLinear", FLOAT)):
        x = build.tensor(per_row(op, build, x, row_scales, row_zeros, CODES), x.shape, dtype)
    return int4_blocks(build, out, x, packed, *rest)


@translates("embedding_q4gsw")
def int4_embedding(build: Builder, out: PteTensor, packed: PteTensor, *args: Any) -> str:
    scales, block, indices, low_first = args
    codes = _nibbles(packed, low_first)[:, : out.shape[-1]]
    return build.node("Gather", row_weights(codes, stored(scales), block=block), indices)


@translates("quantized_decomposed.embedding_byte", "quantized_decomposed.embedding_4bit")
def quantized_embedding(build: Builder, out: PteTensor, table: PteTensor, *args: Any) -> str:
    scales, zeros, _, _, indices, *_ = args
    codes = stored(table) if table.shape[1] == out.shape[-1] else _nibbles(table, low_first=False)
    return build.node(
        "Gather", row_weights(codes, stored(scales), zeros and stored(zeros)), indices
    )


@translates("q8ta_add")
def integer_sum(build: Builder, out: PteTensor, a: PteTensor, b: PteTensor, *args: Any) -> str:
    *levels, alpha = args
    first, second = _floats(build, a, *levels[:2]), build.read(_floats(build, b, *levels[2:4]))
    if alpha != 1:
        second = build.node("Mul", second, build.read(alpha))
    return _codes(build, build.node("Add", first, second), *levels[4:])


@translates("q8ta_relu")
def integer_relu(build: Builder, out: PteTensor, x: PteTensor, *levels: float) -> str:
    return _codes(build, build.node("Relu", _floats(build, x, *levels[:2])), *levels[2:])


@translates("q8ta_pixel_shuffle")
def integer_shuffle(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    scale, zero, inverse_scale, out_zero, factor, *activation = args
    floats = _floats(build, x, scale, zero)
    result = build.node("DepthToSpace", floats, blocksize=factor, mode="CRD")
    return _codes(build, activate(build, out, result, *activation), 1 / inverse_scale, out_zero)


def _floats(build: Builder, x: PteTensor, scale: float, zero: float) -> PteTensor:
    name = per_tensor("DequantizeLinear", build, x, scale, zero, CODES)
    return build.tensor(name, x.shape, FLOAT)


def _codes(build: Builder, x: PteTensor | str, scale: float, zero: float) -> str:
    return per_tensor("QuantizeLinear", build, x, scale, zero, CODES)


def _filters(packed: np.ndarray, outputs: int, inputs: int, kernel: Sides) -> np.ndarray:
    """In ONNX's order: outputs, inputs of a group, height and width."""
    if packed.ndim == 3:  # depthwise
        return packed.transpose(2, 0, 1)[:outputs, None]
    height, width = kernel
    rows = packed[:, : height * width * inputs]
    return rows.reshape(outputs, height, width, inputs).transpose(0, 3, 1, 2)


def _nibbles(packed: PteTensor, low_first: bool) -> np.ndarray:
    """A byte holds two codes, each raised by 8."""
    data = stored(packed).view(np.uint8)
    halves = (data & 15, data >> 4) if low_first else (data >> 4, data & 15)
    return (np.stack(halves, -1).reshape(len(data), -1).view(np.int8) - 8).astype(int4)


def _unpadded(bias: PteTensor | None, size: int) -> PteTensor | None:
    if bias is None or bias.shape == (size,):
        return bias
    return PteTensor((size,), bias.dtype, stored(bias)[:size])
