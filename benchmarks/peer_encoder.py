"""A text encoder of MiniLM's shape, in the nodes that PyTorch's exporter writes for BERT.

Weights are scaled to keep a unit variance, which each normalization then restores.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness.models.architectures import BRANCH_GAIN

NAME = "minilm"
LAYERS, WIDTH, HEADS, INNER, VOCABULARY = 6, 384, 12, 1536, 30522


class _Encoder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self._random = np.random.default_rng(0)

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a tensor's name, or a constant."""
        name = f"{op}_{len(self.nodes)}"
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def noise(self, scale: float, *shape: int) -> np.ndarray:
        return scale * self._random.standard_normal(shape, np.float32)

    def linear(self, x: str, inputs: int, outputs: int, gain: float = 1) -> str:
        product = self.node("MatMul", x, self.noise(gain * inputs**-0.5, inputs, outputs))
        return self.node("Add", self.noise(0.1, outputs), product)

    def add_and_normalize(self, a: str, b: str | np.ndarray) -> str:
        scale, bias = 1 + self.noise(0.1, WIDTH), self.noise(0.1, WIDTH)
        total = self.node("Add", a, b)
        return self.node("LayerNormalization", total, scale, bias, axis=-1, epsilon=1e-12)

    def attention(self, x: str, mask: str, tokens: int) -> str:
        def heads(*order: int) -> str:
            split = [1, tokens, HEADS, WIDTH // HEADS]
            y = self.node("Reshape", self.linear(x, WIDTH, WIDTH), split)
            return self.node("Transpose", y, perm=order)

        scores = self.node("MatMul", heads(0, 2, 1, 3), heads(0, 2, 3, 1))
        scores = self.node("Add", self.node("Div", scores, (WIDTH // HEADS) ** 0.5), mask)
        y = self.node("MatMul", self.node("Softmax", scores, axis=-1), heads(0, 2, 1, 3))
        y = self.node("Reshape", self.node("Transpose", y, perm=[0, 2, 1, 3]), [1, tokens, WIDTH])
        return self.linear(y, WIDTH, WIDTH, BRANCH_GAIN)

    def feed_forward(self, x: str) -> str:
        y = self.linear(x, WIDTH, INNER)
        gate = self.node("Add", self.node("Erf", self.node("Div", y, 2**0.5)), 1.0)
        gelu = self.node("Mul", self.node("Mul", y, gate), 0.5)
        return self.linear(gelu, INNER, WIDTH, BRANCH_GAIN)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, f"constant_{len(self.weights)}"))
        return self.weights[-1].name


def minilm(tokens: int) -> onnx.ModelProto:
    net = _Encoder()
    mask = net.node("Cast", net.node("Unsqueeze", "attention_mask", [1, 2]), to=TensorProto.FLOAT)
    mask = net.node("Mul", net.node("Sub", 1.0, mask), np.finfo(np.float32).min)
    x = net.node("Gather", net.noise(0.05, VOCABULARY, WIDTH), "input_ids")
    x = net.add_and_normalize(x, net.noise(0.02, 1, tokens, WIDTH))
    for _ in range(LAYERS):
        x = net.add_and_normalize(net.attention(x, mask, tokens), x)
        x = net.add_and_normalize(net.feed_forward(x), x)
    net.nodes[-1].output[0] = "last_hidden_state"
    port = helper.make_tensor_value_info
    inputs = [port(n, TensorProto.INT64, [1, tokens]) for n in ("input_ids", "attention_mask")]
    output = port("last_hidden_state", TensorProto.FLOAT, [1, tokens, WIDTH])
    graph = helper.make_graph(net.nodes, NAME, inputs, [output], net.weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
