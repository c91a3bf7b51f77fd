"""Convolutions, matrix products, pooling and norms."""

from typing import Any

import numpy as np

from backend.executorch.aten.elementwise import activate, clamp
from backend.executorch.aten.movement import permute
from backend.executorch.aten.registry import translates
from backend.executorch.builder import FLOAT, Builder
from backend.executorch.calls import PteTensor
from backend.onnx_builder import UntranslatableError

Sides = list[int]


@translates("convolution", "conv_with_clamp")
def convolution(
    build: Builder,
    out: PteTensor,
    x: PteTensor,
    weight: PteTensor,
    bias: PteTensor | None,
    stride: Sides,
    padding: Sides,
    dilation: Sides,
    transposed: bool,
    output_padding: Sides,
    groups: int,
    *bounds: float | None,
) -> str:
    rank = len(weight.shape) - 2
    window = _window(list(weight.shape[2:]), stride, padding, rank)
    window |= {"dilations": _each(dilation, rank), "group": groups}
    if transposed:
        window["output_padding"] = _each(output_padding, rank)
    result = build.node("ConvTranspose" if transposed else "Conv", x, weight, bias, **window)
    return clamp(build, out, result, *bounds)


@translates("conv2d")
def fused_convolution(build: Builder, out: PteTensor, *args: Any) -> str:
    *plain, residual, residual_scale, join, alpha, activation, first, second = args
    result = convolution(build, out, *plain)
    if residual:
        other = build.node("Mul", residual, residual_scale) if residual_scale else residual
        if alpha != 1 and join != "mul":
            other = build.node("Mul", other, build.read(alpha))
        if join not in ("add", "sub", "mul"):
            raise UntranslatableError(f"with the residual op {join}")
        result = build.node(join.title(), result, other)
    return activate(build, out, result, activation, first, second)


@translates("linear")
def linear(
    build: Builder, out: PteTensor, x: PteTensor, weight: PteTensor, bias: PteTensor | None
) -> str:
    if len(x.shape) == 2 and not (weight.scales and weight.scales.block):
        return build.node("Gemm", x, weight, bias, transB=1)
    product = build.node("MatMul", x, permute(build, out, weight))
    return build.node("Add", product, bias) if bias else product


@translates("addmm")
def add_product(
    build: Builder,
    out: PteTensor,
    bias: PteTensor,
    a: PteTensor,
    b: PteTensor,
    beta: float,
    alpha: float,
) -> str:
    return build.node("Gemm", a, b, bias, alpha=float(alpha), beta=float(beta))


@translates("mm", "bmm")
def product(build: Builder, out: PteTensor, a: PteTensor, b: PteTensor) -> str:
    return build.node("MatMul", a, b)


@translates("max_pool2d", "max_pool2d_with_indices")
def max_pool(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    kernel, stride, padding, dilation, ceil = args
    window = _window(kernel, stride, padding, 2)
    return build.node("MaxPool", x, **window, dilations=_each(dilation, 2), ceil_mode=int(ceil))


@translates("avg_pool2d")
def average_pool(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    kernel, stride, padding, ceil, count_padding, divisor = args
    if divisor:
        raise UntranslatableError("with divisor_override")
    window = _window(kernel, stride, padding, 2)
    window |= {"ceil_mode": int(ceil), "count_include_pad": int(count_padding)}
    return build.node("AveragePool", x, **window)


@translates("_adaptive_avg_pool2d")
def adaptive_pool(build: Builder, out: PteTensor, x: PteTensor, size: Sides) -> str:
    kernel, left_over = np.divmod(x.shape[2:], size)
    if left_over.any():
        raise UntranslatableError("with uneven windows")
    return build.node("AveragePool", x, **_window(kernel.tolist(), [], [0], 2))


@translates("_native_batch_norm_legit_no_training")
def batch_norm(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    weight, bias, mean, variance, _, epsilon = args
    scale, shift = weight or np.ones(mean.shape, FLOAT), bias or np.zeros(mean.shape, FLOAT)
    return build.node("BatchNormalization", x, scale, shift, mean, variance, epsilon=float(epsilon))


@translates("_native_batch_norm_legit")
def instance_norm(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    """torch folds an instance norm's batch into its channels, and normalizes that as a batch."""
    weight, bias, training, *_, epsilon = args
    if isinstance(training, PteTensor) or x.shape[0] != 1:
        raise UntranslatableError("in training mode: export the model after .eval()")
    channels = x.shape[1]
    return group_norm(build, out, x, weight, bias, 1, channels, None, channels, epsilon)


@translates("native_layer_norm")
def layer_norm(build: Builder, out: PteTensor, x: PteTensor, shape: Sides, *args: Any) -> str:
    weight, bias, epsilon = args
    scale, axis = weight or np.ones(shape, FLOAT), -len(shape)
    return build.node("LayerNormalization", x, scale, bias, axis=axis, epsilon=float(epsilon))


@translates("native_group_norm")
def group_norm(build: Builder, out: PteTensor, x: PteTensor, *args: Any) -> str:
    weight, bias, batch, channels, _, groups, epsilon = args
    grouped, ones = build.reshape(x, (batch, groups, -1)), np.ones(groups, FLOAT)
    result = build.node("InstanceNormalization", grouped, ones, 0 * ones, epsilon=float(epsilon))
    result = build.reshape(result, x.shape)
    for op, operand in (("Mul", weight), ("Add", bias)):
        if operand:
            by_channel = build.reshape(operand, (channels,) + (1,) * len(x.shape[2:]))
            result = build.node(op, result, by_channel)
    return result


@translates("rms_norm")
def rms_norm(
    build: Builder, out: PteTensor, x: PteTensor, weight: PteTensor, epsilon: float
) -> str:
    power = build.node("ReduceMean", build.node("Mul", x, x), [-1])
    size = build.node("Sqrt", build.node("Add", power, build.read(epsilon)))
    return build.node("Mul", build.node("Div", x, size), weight)


def _window(kernel: Sides, stride: Sides, padding: Sides, rank: int) -> dict[str, Any]:
    return {
        "kernel_shape": _each(kernel, rank),
        "strides": _each(stride or kernel, rank),
        "pads": _each(padding, rank) * 2,
    }


def _each(sides: Sides, rank: int) -> Sides:
    """ATen lets one number stand for every side."""
    return sides * rank if len(sides) == 1 else sides
