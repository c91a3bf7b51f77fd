"""From floats to integer codes and back, as torch and torchao write it."""

import math
from typing import Any

import numpy as np

from backend.executorch.aten.registry import translates
from backend.executorch.builder import FLOAT, Builder
from backend.executorch.calls import PteTensor, WeightScales, scaled_weights
from backend.onnx_builder import UntranslatableError

Factor = PteTensor | float  # a scale or a zero point


def stored(tensor: PteTensor) -> np.ndarray:
    if tensor.data is None or tensor.scales:
        raise UntranslatableError("with weights or scales that are not constants")
    return tensor.data


def per_tensor(
    op: str, build: Builder, x: PteTensor | str, scale: Factor, zero: Factor, codes: np.dtype
) -> str:
    """QuantizeLinear or DequantizeLinear. Several readers share one, which can then be fused."""
    key = op, x if isinstance(x, str) else build.read(x), scale, zero, codes
    if key not in build.shared:
        factors = _factor(build, scale, FLOAT, ()), _factor(build, zero, codes, ())
        build.shared[key] = build.node(op, x, *factors)
    return build.shared[key]


def per_row(
    op: str, build: Builder, x: PteTensor, scales: PteTensor, zeros: PteTensor, codes: np.dtype
) -> str:
    rows = math.prod(scales.shape)
    factors = _factor(build, scales, FLOAT, (rows,)), _factor(build, zeros, codes, (rows,))
    matrix = build.reshape(x, (rows, math.prod(x.shape) // rows))
    result = build.node(op, matrix, *factors, axis=0)
    return result if len(x.shape) == 2 and x.shape[0] == rows else build.reshape(result, x.shape)


@translates("quantized_decomposed.quantize_per_tensor")
def quantize(
    build: Builder, out: PteTensor, x: PteTensor, scale: Factor, zero: Factor, *limits: Any
) -> str:
    codes = per_tensor("QuantizeLinear", build, x, scale, zero, out.dtype)
    return _within(build, out, codes, *limits[:2])


@translates("quantized_decomposed.dequantize_per_tensor")
def dequantize(
    build: Builder, out: PteTensor, x: PteTensor, scale: Factor, zero: Factor, *_: Any
) -> str | PteTensor:
    if x.data is None:
        return per_tensor("DequantizeLinear", build, x, scale, zero, x.dtype)
    scale_value, zero_value = (
        np.reshape(stored(f) if isinstance(f, PteTensor) else f, ()) for f in (scale, zero)
    )
    return scaled_weights(x.data, WeightScales(scale_value, zero_value))


@translates("quantized_decomposed.quantize_per_channel")
def quantize_channels(
    build: Builder, out: PteTensor, x: PteTensor, scales: PteTensor, zeros: PteTensor, *args: Any
) -> str:
    axis, low, high, *_ = args
    factors = _channel_factors(build, scales, zeros, out.dtype)
    return _within(build, out, build.node("QuantizeLinear", x, *factors, axis=axis), low, high)


@translates("quantized_decomposed.dequantize_per_channel")
def dequantize_channels(
    build: Builder,
    out: PteTensor,
    x: PteTensor,
    scales: PteTensor,
    zeros: PteTensor | None,
    axis: int,
    *_: Any,
) -> str | PteTensor:
    if x.data is None:
        factors = _channel_factors(build, scales, zeros, x.dtype)
        return build.node("DequantizeLinear", x, *factors, axis=axis)
    given = WeightScales(stored(scales), stored(zeros) if zeros else None, axis % len(x.shape))
    return scaled_weights(x.data, given)


@translates("quantized_decomposed.quantize_per_token")
def quantize_rows(
    build: Builder, out: PteTensor, x: PteTensor, scales: PteTensor, zeros: PteTensor, *limits: Any
) -> str:
    codes = per_row("QuantizeLinear", build, x, scales, zeros, out.dtype)
    return _within(build, out, codes, *limits[:2])


@translates("quantized_decomposed.dequantize_per_token")
def dequantize_rows(
    build: Builder, out: PteTensor, x: PteTensor, scales: PteTensor, zeros: PteTensor, *_: Any
) -> str:
    return per_row("DequantizeLinear", build, x, scales, zeros, x.dtype)


@translates("torchao.quantize_affine")
def quantize_blocks(
    build: Builder, out: PteTensor, x: PteTensor, block: list[int], *args: Any
) -> str:
    scales, zeros, _, low, high = args
    _check_rows(x, block)
    return quantize_rows(build, out, x, scales, zeros, low, high)


@translates("torchao.dequantize_affine")
def dequantize_blocks(
    build: Builder, out: PteTensor, x: PteTensor, block: list[int], *args: Any
) -> str | PteTensor:
    scales, zeros, *_ = args
    if x.data is None:
        _check_rows(x, block)
        return dequantize_rows(build, out, x, scales, zeros)
    if len(block) != 2 or block[0] != 1:
        raise UntranslatableError("with blocks that span rows")
    return row_weights(x.data, stored(scales), zeros and stored(zeros))


def row_weights(
    codes: np.ndarray, scales: np.ndarray, zeros: np.ndarray | None = None, block: int = 0
) -> PteTensor:
    """A matrix with a scale for each row, or for each block of a row."""
    rows, length = codes.shape
    shape = (rows,) if scales.size == rows else (rows, -1)
    scales, zeros = scales.reshape(shape), None if zeros is None else zeros.reshape(shape)
    if scales.ndim == 1:
        return scaled_weights(codes, WeightScales(scales, zeros, axis=0))
    block = block or length // scales.shape[1]
    return scaled_weights(codes, WeightScales(scales, zeros, axis=1, block=block))


@translates("quantized_decomposed.choose_qparams")
def fit_tensor(
    build: Builder, out: PteTensor, x: PteTensor, low: int, high: int, smallest: float, *_: Any
) -> list[str]:
    return _fit(build, out, x, low, high, smallest)


@translates("quantized_decomposed.choose_qparams_per_token_asymmetric")
def fit_rows(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> list[str]:
    return _fit(build, out, x, -128, 127, float(np.finfo(FLOAT).eps))


@translates("torchao.choose_qparams_affine")
def fit_blocks(
    build: Builder, out: PteTensor, x: PteTensor, mapping: str, block: list[int], *args: Any
) -> list[str]:
    _, low, high, smallest, *_ = args
    _check_rows(x, block)
    if mapping != "ASYMMETRIC" or None in (low, high):
        raise UntranslatableError("other than asymmetric with a stated range")
    return _fit(build, out, x, low, high, smallest or float(np.finfo(FLOAT).smallest_normal))


def _fit(
    build: Builder, out: PteTensor, x: PteTensor, low: int, high: int, smallest: float
) -> list[str]:
    """The scale and zero point with which the codes `low` to `high` span each row, and zero."""
    rows = build.reshape(x, (math.prod(out.shape), -1))
    least, most = (
        build.node(op, build.node(f"Reduce{op}", rows, [1], keepdims=0), build.read(0))
        for op in ("Min", "Max")
    )
    step = build.node("Div", build.node("Sub", most, least), build.read(high - low))
    scale = build.node("Max", step, build.read(smallest))
    zero = build.node("Sub", build.read(low), build.node("Round", build.node("Div", least, scale)))
    zero = build.node("Clip", zero, build.read(low), build.read(high))
    zero = build.cast(build.reshape(zero, out.shape), build.results[1].dtype)
    return [build.reshape(scale, out.shape), zero]


def _check_rows(x: PteTensor, block: list[int]) -> None:
    if block[-1] != x.shape[-1] or (math.prod(block[:-1]) != 1 and tuple(block) != x.shape):
        raise UntranslatableError("of activations in blocks other than rows")


def _within(build: Builder, out: PteTensor, codes: str, low: int | None, high: int | None) -> str:
    """ONNX saturates to the whole type, and torch to a range of the model's choice."""
    whole = np.iinfo(out.dtype)
    if low in (None, whole.min) and high in (None, whole.max):
        return codes
    return build.node("Clip", codes, np.array(low, out.dtype), np.array(high, out.dtype))


def _channel_factors(
    build: Builder, scales: PteTensor, zeros: PteTensor | None, codes: np.dtype
) -> list[str]:
    given = ((scales, FLOAT), (zeros, codes))
    return [_factor(build, factor, dtype, scales.shape) for factor, dtype in given if factor]


def _factor(build: Builder, value: Factor, dtype: np.dtype, shape: tuple[int, ...]) -> str:
    if dtype != FLOAT and dtype.itemsize > 1:
        raise UntranslatableError(f"with activations of {dtype}")
    if not isinstance(value, PteTensor):
        return build.read(value, dtype)
    if value.data is not None:
        return build.read(PteTensor(shape, dtype, value.data.reshape(shape)))
    name = build.read(value, dtype)
    return name if value.shape == shape else build.reshape(name, shape)
