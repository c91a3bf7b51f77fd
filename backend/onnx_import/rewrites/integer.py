"""Ops on integer codes. Each becomes a float op between DequantizeLinear and QuantizeLinear."""

from collections.abc import Callable
from math import prod

import numpy as np
from onnx import TensorProto

from backend.ir.tensor import Tensor
from backend.onnx_import.rewrites.site import Operand, Site, rewrites
from backend.ops.base import NodeError

WINDOW = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")


def dequantized(site: Site, codes: int, scale: int | None, zero: int, axis: int = -1) -> str:
    """From the inputs at these places. Several scales or zero points lie along `axis`."""
    factors = _factors(site, None if scale is None else site.input(scale), site.optional(zero))
    if factors[2] == 1:
        return site.op("DequantizeLinear", site.input(codes), *factors[:2])
    return site.op("DequantizeLinear", site.input(codes), *factors[:2], axis=axis)


def _quantized(site: Site, value: str, scale: int, codes: np.dtype, axis: int = -1) -> str:
    """The zero point follows the scale. Without one, the result's type is `codes`."""
    factor, zero, count = _factors(site, site.input(scale), site.optional(scale + 1))
    zero = np.zeros((count,) * (count > 1), codes) if zero is None else zero
    return site.op("QuantizeLinear", value, factor, zero, **({"axis": axis} if count > 1 else {}))


def _factors(site: Site, scale: Tensor | None, zero: Tensor | None) -> tuple[Operand, Operand, int]:
    """Both as scalars or as equal vectors, which is all that the standard takes, and their size."""
    count = max((tensor.size for tensor in (scale, zero) if tensor), default=1)
    shape = [count] * (count > 1)

    def fitted(tensor: Tensor) -> str:
        if tensor.size != max(tensor.shape, default=1):
            raise NodeError("its scales or zero points vary along several axes")
        if list(tensor.shape) == shape:
            return tensor.name
        if tensor.size == count:
            return site.op("Reshape", tensor, shape)
        return site.op("Expand", site.op("Reshape", tensor, [-1]), shape)

    factor = fitted(scale) if scale else np.ones(shape, np.float32)
    return factor, fitted(zero) if zero else None, count


def _bias(site: Site, index: int, scales: tuple[int, int]) -> str | None:
    """An int32 bias counts in the product of both operands' scales."""
    if (bias := site.optional(index)) is None:
        return None
    count = max(site.input(at).size for at in scales)
    scale = site.op("Reshape", site.op("Mul", *map(site.input, scales)), [count] * (count > 1))
    codes = site.op("Expand", bias, [count]) if count > 1 and bias.shape[-1:] != (count,) else bias
    return site.op("DequantizeLinear", codes, scale, axis=-1)


def _on_image(site: Site, image: str, compute: Callable[[str], str]) -> str:
    if not site.attributes.get("channels_last"):
        return compute(image)
    last = site.input(0).rank - 1
    result = compute(site.op("Transpose", image, perm=[0, last, *range(1, last)]))
    return site.op("Transpose", result, perm=[0, *range(2, last + 1), 1])


@rewrites("QLinearConv", domain="")
@rewrites("QLinearConv")
def _conv(site: Site) -> str:
    image, weights = dequantized(site, 0, 1, 2, 1), dequantized(site, 3, 4, 5, 0)
    bias, window = _bias(site, 8, (1, 4)), site.chosen(*WINDOW)
    result = _on_image(site, image, lambda x: site.op("Conv", x, weights, bias, **window))
    return _quantized(site, result, 6, site.input(0).dtype, 1)


@rewrites("QLinearMatMul", domain="")
def _matmul(site: Site) -> str:
    product = site.op("MatMul", dequantized(site, 0, 1, 2, -2), dequantized(site, 3, 4, 5))
    return _quantized(site, product, 6, site.input(0).dtype, -2)


@rewrites("QGemm")
def _gemm(site: Site) -> str:
    columns = 0 if site.attributes.get("transB") else 1
    operands = dequantized(site, 0, 1, 2), dequantized(site, 3, 4, 5, columns)
    alpha, turns = site.attributes.get("alpha", 1.0), site.chosen("transA", "transB")
    result = site.op("Gemm", *operands, _bias(site, 6, (1, 4)), alpha=alpha, beta=alpha, **turns)
    return _quantized(site, result, 7, site.input(0).dtype) if site.optional(7) else result


@rewrites("MatMulInteger", "ConvInteger", domain="")
def _integer_sums(site: Site) -> str:
    """Where no scales follow: see joins.py."""
    sums = _scaled_product(site, site.node.op_type.removesuffix("Integer"), (None, None), (2, 3))
    return site.op("Cast", site.op("Round", sums), to=TensorProto.INT32)


@rewrites("MatMulIntegerToFloat", "ConvIntegerToFloat")
def _to_float(site: Site) -> str:
    kind = site.node.op_type.removesuffix("IntegerToFloat")
    return site.plus(_scaled_product(site, kind, (2, 3), (4, 5)), 6)


def _scaled_product(
    site: Site, kind: str, scales: tuple[int | None, int | None], zeros: tuple[int, int]
) -> str:
    axes = (1, 0) if kind == "Conv" else (-2, -1)
    operands = (dequantized(site, at, scales[at], zeros[at], axes[at]) for at in (0, 1))
    return site.op(kind, *operands, **site.chosen(*WINDOW))


@rewrites("DynamicQuantizeMatMul")
def _dynamic_matmul(site: Site) -> str:
    rounded = site.op("DequantizeLinear", *site.ops("DynamicQuantizeLinear", 3, site.input(0)))
    return site.plus(site.op("MatMul", rounded, dequantized(site, 1, 2, 3)), 4)


@rewrites("QLinearAdd", "QLinearMul")
def _binary(site: Site) -> str:
    kind = site.node.op_type.removeprefix("QLinear")
    result = site.op(kind, dequantized(site, 0, 1, 2), dequantized(site, 3, 4, 5))
    return _quantized(site, result, 6, site.input(0).dtype)


@rewrites("QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearLeakyRelu", "QLinearSigmoid")
def _unary(site: Site) -> str:
    kind = site.node.op_type.removeprefix("QLinear")
    settings = site.chosen(*WINDOW, "alpha", "ceil_mode", "count_include_pad")
    result = _on_image(site, dequantized(site, 0, 1, 2), lambda x: site.op(kind, x, **settings))
    return _quantized(site, result, 3, site.input(0).dtype)


@rewrites("QLinearSoftmax")
def _softmax(site: Site) -> str:
    source, values = site.input(0), dequantized(site, 0, 1, 2)
    axis = site.attributes.get("axis", -1)
    if site.required("opset") >= 13 or axis in (-1, source.rank - 1):
        result = site.op("Softmax", values, axis=axis)
    else:  # it used to span all later axes too
        rows = site.op("Reshape", values, [-1, prod(source.shape[axis:])])
        result = site.op("Reshape", site.op("Softmax", rows), list(source.shape))
    return _quantized(site, result, 3, source.dtype)


@rewrites("QLinearConcat")
def _concat(site: Site) -> str:
    parts = [dequantized(site, at, at + 1, at + 2) for at in range(2, len(site.node.input), 3)]
    joined = site.op("Concat", *parts, axis=site.required("axis"))
    return _quantized(site, joined, 0, site.input(2).dtype)


@rewrites("QLinearWhere")
def _where(site: Site) -> str:
    choices = dequantized(site, 1, 2, 3), dequantized(site, 4, 5, 6)
    return _quantized(site, site.op("Where", site.input(0), *choices), 7, site.input(1).dtype)


@rewrites("QuantizeLinear", "DequantizeLinear")
def _standard_now(site: Site) -> str:
    return site.op(site.node.op_type, *site.node.input, **site.chosen("axis"))
