"""Builds an ONNX classifier layer by layer, fitting seeded weights to sample images.

Uncalibrated random networks are useless for judging accuracy: their activations vanish, or they
amplify every rounding error. So each layer is evaluated as it is added, and scaled and centred as
batch normalization would. Activations sit mostly on their linear side, which keeps errors from
growing with depth.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

CALIBRATION_SIDE = 128  # larger images take longer and give the same statistics
LIFT = 1.0  # the mean input of an activation, in standard deviations

ACTIVATIONS = {
    "Relu": lambda x: np.maximum(x, 0),
    "Clip": lambda x: np.clip(x, 0, 6),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "HardSigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
}


@dataclass(frozen=True)
class Value:
    """A tensor of the graph, with what it holds for the sample images."""

    name: str
    samples: np.ndarray

    @property
    def channels(self) -> int:
        return self.samples.shape[1]


class Network:
    def __init__(self, name: str, size: int) -> None:
        self._name, self._size = name, size
        self._random = np.random.default_rng(list(name.encode()))
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self.input = Value("input", self._sample_images(min(size, CALIBRATION_SIDE)))

    def conv(
        self,
        name: str,
        x: Value,
        channels: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        depthwise: bool = False,
        activation: str | None = None,
        gain: float = 1.0,
    ) -> Value:
        """A convolution with its batch normalization folded in, as exporters leave it."""
        weight = self._uniform(channels, 1 if depthwise else x.channels, kernel, kernel)
        windows = _windows(x.samples, kernel, stride)
        if depthwise:
            y = np.einsum("nchwij,cij->nchw", windows, weight[:, 0])
        else:
            y = np.tensordot(weight, windows, ((1, 2, 3), (1, 4, 5))).swapaxes(0, 1)
        # Pooled features vary little between images: centring them would leave mostly noise.
        pooled = y.shape[2:] == (1, 1)
        mean = np.zeros((channels, 1, 1)) if pooled else y.mean((0, 2, 3))[:, None, None]
        scale = _coarse(gain / np.sqrt(np.mean((y - mean) ** 2)))
        lift = LIFT if activation and not pooled else 0
        bias = _coarse(gain * (lift + 0.5 * self._uniform(channels, 1, 1)) - mean * scale)
        result = self._add(
            "Conv",
            name,
            [x.name, *self._parameters(name, weight=weight * scale, bias=bias.ravel())],
            y * scale + bias,
            kernel_shape=[kernel] * 2,
            strides=[stride] * 2,
            pads=[kernel // 2] * 4,
            group=channels if depthwise else 1,
        )
        return self.activate(name, result, activation) if activation else result

    def linear(self, name: str, x: Value, features: int) -> Value:
        weight, bias = self._uniform(features, x.channels), 0.1 * self._uniform(features)
        y = x.samples @ weight.T
        scale = _coarse(1 / np.sqrt(np.mean(y**2)))
        parameters = self._parameters(name, weight=weight * scale, bias=bias)
        return self._add("Gemm", name, [x.name, *parameters], y * scale + bias, transB=1)

    def activate(self, name: str, x: Value, op: str) -> Value:
        limits = self._parameters(name, min=np.array(0), max=np.array(6)) if op == "Clip" else []
        attributes = {"alpha": 1 / 6, "beta": 0.5} if op == "HardSigmoid" else {}
        return self._add(op, name, [x.name, *limits], ACTIVATIONS[op](x.samples), **attributes)

    def add(self, name: str, a: Value, b: Value) -> Value:
        return self._add("Add", name, [a.name, b.name], a.samples + b.samples)

    def multiply(self, name: str, a: Value, b: Value) -> Value:
        return self._add("Mul", name, [a.name, b.name], a.samples * b.samples)

    def max_pool(self, name: str, x: Value) -> Value:
        y = _windows(x.samples, 3, 2).max((4, 5))  # follows a ReLU, so zero padding is neutral
        return self._add(
            "MaxPool", name, [x.name], y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
        )

    def average(self, name: str, x: Value) -> Value:
        return self._add("GlobalAveragePool", name, [x.name], x.samples.mean((2, 3), keepdims=True))

    def flatten(self, name: str, x: Value) -> Value:
        return self._add("Flatten", name, [x.name], x.samples.reshape(len(x.samples), -1))

    def finish(self, logits: Value) -> onnx.ModelProto:
        """The model whose output is `logits`, the latest value."""
        self._nodes[-1].output[0] = "output"
        float32, side = onnx.TensorProto.FLOAT, self._size
        graph = helper.make_graph(
            self._nodes,
            self._name,
            [helper.make_tensor_value_info("input", float32, [1, 3, side, side])],
            [helper.make_tensor_value_info("output", float32, [1, logits.channels])],
            self._weights,
        )
        return helper.make_model(
            graph,
            ir_version=8,
            opset_imports=[helper.make_opsetid("", 17)],
            producer_name="vkbench",
            doc_string="Synthetic weights, for timing and numerics. The classes mean nothing.",
        )

    def _add(
        self, op: str, name: str, inputs: list[str], samples: np.ndarray, **attributes: Any
    ) -> Value:
        node = f"{name}/{op}"
        self._nodes.append(helper.make_node(op, inputs, [f"{node}_output"], node, **attributes))
        return Value(f"{node}_output", samples)

    def _parameters(self, layer: str, **arrays: np.ndarray) -> list[str]:
        for role, array in arrays.items():
            self._weights.append(numpy_helper.from_array(array.astype("f4"), f"{layer}.{role}"))
        return [f"{layer}.{role}" for role in arrays]

    def _uniform(self, *shape: int) -> np.ndarray:
        return self._random.uniform(-1, 1, shape)

    def _sample_images(self, side: int) -> np.ndarray:
        """Two images of noise, and two with a photograph's broad areas of colour."""
        images = self._random.standard_normal((4, 3, side, side))
        patch = -(-side // 4)
        areas = self._random.standard_normal((2, 3, 4, 4)).repeat(patch, 2).repeat(patch, 3)
        images[2:] = 0.3 * images[2:] + areas[:, :, :side, :side]
        return images


def _windows(x: np.ndarray, kernel: int, stride: int) -> np.ndarray:
    border = (kernel // 2, kernel // 2)
    padded = np.pad(x, ((0, 0), (0, 0), border, border))
    return sliding_window_view(padded, (kernel, kernel), (2, 3))[:, :, ::stride, ::stride]


def _coarse(x: np.ndarray) -> np.ndarray:
    """Drops the last bits, which vary with the BLAS, so that all machines make the same file."""
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.round(mantissa * 2**14), exponent - 14)
