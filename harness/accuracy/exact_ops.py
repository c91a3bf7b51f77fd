"""The ops that onnxruntime lacks in float64, or computes there by a formula that cancels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from backend.ir.tensor import Tensor
from backend.onnx_import import rules as onnx_rules
from harness.accuracy.cpu import Arrays

Array = np.ndarray
POOLS_MENDED = 22  # before this opset, ONNX's shapes count a last window that starts in the padding


@dataclass(frozen=True)
class NodeCall:
    node: onnx.NodeProto
    operands: Arrays
    opset: int

    def get(self, attribute: str, default: Any = None) -> Any:
        return onnx_rules.attributes_of(self.node).get(attribute, default)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: Tensor(name, a.shape, a.dtype, value=a) for name, a in self.operands.items()}

    @property
    def result_shape(self) -> tuple[int, ...]:
        result = onnx_rules.infer(self.node, self.tensors, self.opset)[0]
        assert result is not None
        return result.shape


class _Window:
    """A kernel that stands at `places` positions along each axis of an image of `sizes`."""

    def __init__(
        self,
        call: NodeCall,
        kernel: tuple[int, ...],
        places: tuple[int, ...],
        sizes: tuple[int, ...],
    ) -> None:
        rank = len(kernel)
        self._kernel, self._places, self._sizes = kernel, np.array(places), np.array(sizes)
        self._strides = np.array(call.get("strides", [1] * rank))
        self._dilations = np.array(call.get("dilations", [1] * rank))
        self._reach = (self._places - 1) * self._strides + (np.array(kernel) - 1) * self._dilations
        self._reach += 1 + np.array(call.get("output_padding", 0))
        self.before, self.after = np.reshape(call.get("pads", [0] * 2 * rank), (2, rank))
        mode = call.get("auto_pad", "NOTSET")
        if mode.startswith("SAME") or call.get("output_shape"):
            total = np.maximum(self._reach - self._sizes, 0)
            self.before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            self.after = total - self.before

    def padded(self, image: Array, fill: float = 0) -> Array:
        """With `fill` in its pads, and zeros where the last window hangs over those."""
        pads = zip(self.before, self.after, strict=True)
        image = np.pad(image, [(0, 0), (0, 0), *pads], constant_values=fill)
        overhang = np.maximum(self._reach - image.shape[2:], 0)
        return np.pad(image, [(0, n) for n in (0, 0, *overhang)]) if overhang.any() else image

    def unpadded(self, image: Array) -> Array:
        inside: Any = (..., *map(slice, self.before, self.before + self._sizes))
        return image[inside]

    def taps(self) -> Iterator[tuple[Any, Any]]:
        """Where each tap lies in the kernel, and all the places that it meets in a padded image."""
        for tap in np.ndindex(self._kernel):
            first = self._dilations * tap
            end = first + (self._places - 1) * self._strides + 1
            yield (..., *tap), (..., *map(slice, first, end, self._strides))


def _mixed(matrices: Array, image: Array) -> Array:
    """Each group of the image's channels, times that group's matrix."""
    groups, _, depth = matrices.shape
    columns = image.reshape(len(image), groups, depth, -1)
    product = matrices * columns if depth == 1 else np.ascontiguousarray(matrices) @ columns
    return product.reshape(len(image), -1, *image.shape[2:])


def _per_channel(values: Array, like: Array) -> Array:
    return values.reshape(-1, *[1] * (like.ndim - 2))


def _conv(call: NodeCall, x: Array, w: Array, bias: Array | None = None) -> Array:
    y = np.zeros(call.result_shape)
    window = _Window(call, w.shape[2:], y.shape[2:], x.shape[2:])
    x, w = window.padded(x), w.reshape(call.get("group", 1), -1, *w.shape[1:])
    for tap, places in window.taps():
        y += _mixed(w[tap], x[places])
    return y if bias is None else y + _per_channel(bias, y)


def _conv_transpose(call: NodeCall, x: Array, w: Array, bias: Array | None = None) -> Array:
    y = np.zeros(call.result_shape)
    window = _Window(call, w.shape[2:], x.shape[2:], y.shape[2:])
    y, w = window.padded(y), w.reshape(call.get("group", 1), -1, *w.shape[1:]).swapaxes(1, 2)
    for tap, places in window.taps():
        y[places] += _mixed(w[tap], x)
    y = window.unpadded(y)
    return y if bias is None else y + _per_channel(bias, y)


def _average_pool(call: NodeCall, x: Array) -> Array:
    shape = replace(call, opset=max(call.opset, POOLS_MENDED)).result_shape
    window = _Window(call, tuple(call.get("kernel_shape")), shape[2:], x.shape[2:])
    counted = window.padded(np.ones_like(x[:1, :1]), call.get("count_include_pad", 0))
    x, places = window.padded(x), [places for _, places in window.taps()]
    return np.divide(sum(x[at] for at in places), sum(counted[at] for at in places))


def _axes_from(first: int, x: Array) -> tuple[int, ...]:
    return tuple(range(first % x.ndim, x.ndim))


def _over_rms(call: NodeCall, x: Array, axis: int) -> Array:
    square = np.mean(x * x, _axes_from(axis, x), keepdims=True)
    return x / np.sqrt(square + call.get("epsilon", 1e-5))


def _standardized(call: NodeCall, x: Array, axis: int) -> Array:
    return _over_rms(call, x - x.mean(_axes_from(axis, x), keepdims=True), axis)


def _layer_norm(call: NodeCall, x: Array, scale: Array, bias: Array | None = None) -> Array:
    return _standardized(call, x, call.get("axis", -1)) * scale + (0 if bias is None else bias)


def _group_norm(call: NodeCall, x: Array, scale: Array, bias: Array) -> Array:
    groups = x.reshape(len(x), call.get("num_groups", x.shape[1]), -1)
    y = _standardized(call, groups, -1).reshape(len(x), len(scale), -1)
    return (y * scale[:, None] + bias[:, None]).reshape(x.shape)


def _sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0, -x))


def _erf(_: NodeCall, x: Array) -> Array:
    from scipy.special import erf  # slow to import

    return erf(x)


def _gelu(call: NodeCall, x: Array) -> Array:
    from scipy.special import ndtr

    if call.get("approximate") == "tanh":
        return x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    return x * ndtr(x)


def _cast(call: NodeCall, x: Array) -> Array:
    dtype = helper.tensor_dtype_to_np_dtype(call.get("to"))
    return x.astype(np.float64 if dtype == np.float32 else dtype)


def _by_onnx(call: NodeCall, *_: Array) -> Array:
    return onnx_rules.evaluate(call.node, call.tensors, call.opset)[0]


EXACT_OPS: dict[str, Callable[..., Array]] = {
    "AveragePool": _average_pool,
    "Cast": _cast,
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Erf": _erf,
    "Gelu": _gelu,
    "GlobalAveragePool": lambda _, x: x.mean(_axes_from(2, x), keepdims=True),
    "GlobalMaxPool": lambda _, x: x.max(_axes_from(2, x), keepdims=True),
    "GroupNormalization": _group_norm,
    "HardSwish": lambda _, x: x * np.clip(x / 6 + 0.5, 0, 1),
    "InstanceNormalization": _group_norm,
    "LayerNormalization": _layer_norm,
    "Mish": lambda _, x: x * np.tanh(np.logaddexp(0, x)),
    "PRelu": lambda _, x, slope: np.where(x < 0, x * slope, x),
    "RMSNormalization": lambda call, x, scale: _over_rms(call, x, call.get("axis", -1)) * scale,
    "Sigmoid": lambda _, x: _sigmoid(x),
    "Softplus": lambda _, x: np.logaddexp(0, x),
    "Swish": lambda call, x: x * _sigmoid(call.get("alpha", 1) * x),
    **dict.fromkeys(
        ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Mean", "Selu", "Softsign", "ThresholdedRelu"),
        _by_onnx,
    ),
}
