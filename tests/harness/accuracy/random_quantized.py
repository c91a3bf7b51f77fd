"""Random graphs as a quantizer leaves them: weights as codes, and activations rounded to codes."""

import numpy as np
from onnx import helper

from tests.harness.accuracy.random_graphs import Draft, grown

WEIGHT_AXES = {"Conv": 0, "ConvTranspose": 1, "Gemm": 0, "MatMul": 1}  # of the output channels


class QuantizedDraft(Draft):
    def __init__(self, seed):
        super().__init__(seed)
        self.style = self.one_of("static", "static", "static", "dynamic", "weights")
        self.codes = {}  # by the tensor that they are dequantized to

    def add(self, op, *operands, **attributes):
        if op in WEIGHT_AXES and not isinstance(operands[1], str):
            x, weights, *bias = operands
            x = {"static": self.static, "dynamic": self.dynamic}.get(self.style, str)(x)
            y = super().add(op, x, self.weights(weights, WEIGHT_AXES[op]), *bias, **attributes)
            return self.static(y) if self.style == "static" and self.maybe(0.6) else y
        return super().add(op, *operands, **attributes)

    def attempt(self, move, x):
        def then_rounded(_, x):
            y = move(self, x)
            is_float = self.values[y].dtype.kind == "f"
            return self.static(y) if self.style == "static" and is_float and self.maybe(0.8) else y

        y = super().attempt(then_rounded, x)
        self.codes = {name: codes for name, codes in self.codes.items() if name in self.values}
        return y

    def finished(self, last):
        if last in self.codes and self.maybe():
            last = super().add("Identity", self.codes[last])
        return super().finished(last)

    def weights(self, values, axis):
        others = tuple(other for other in range(values.ndim) if other != axis)
        scales = np.abs(values).max(others if self.maybe(0.7) else None, keepdims=True) / 127
        codes = np.round(values / scales).astype(np.int8)
        name = super().add("DequantizeLinear", codes, scales.squeeze(), axis=axis)
        self.constants.add(name)
        return name

    def static(self, x):
        if x in self.codes and self.maybe(0.9):
            return x
        values, dtype = self.values[x], self.one_of(np.int8, np.uint8)
        low, high = min(values.min(), 0), max(values.max(), 0)
        scale = (high - low or 1) / 255 * self.one_of(1, 1, 0.7, 2)
        if self.maybe(0.2):  # which makes exact ties
            scale = 2 ** np.ceil(np.log2(scale))
        zero = dtype(min(round(-low / scale), 255) + np.iinfo(dtype).min)
        codes = super().add("QuantizeLinear", x, float(scale), zero)
        y = super().add("DequantizeLinear", codes, float(scale), zero)
        self.codes[y] = codes
        return y

    def dynamic(self, x):
        name = f"Dynamic{len(self.nodes)}"
        outputs = [name, f"{name}_scale", f"{name}_zero"]
        self.append(helper.make_node("DynamicQuantizeLinear", [x], outputs, name))
        return super().add("DequantizeLinear", *outputs)


def random_quantized_graph(seed):
    return grown(QuantizedDraft(seed))
