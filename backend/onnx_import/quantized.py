"""Constants that stay as integer codes, on their way from a DequantizeLinear to a kernel."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import onnx

from backend.ir.quantization import CODE_BITS, Quantized
from backend.ir.tensor import Tensor, constant
from backend.onnx_import import rules
from backend.ops.quantize import block_lengths

# The input that each of these ops can take as codes.
TAKES_CODES = {"Conv": 1, "ConvTranspose": 1, "MatMul": 1, "Gemm": 1, "Gather": 0}
RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
KEEP_CODES = ("DequantizeLinear", "Transpose", "Slice", "Cast", *RESHAPES)


def fold_to_codes(
    node: onnx.NodeProto, inputs: Mapping[str, Tensor], output: Tensor | None, opset: int
) -> Tensor | None:
    """The output of a node with constant inputs, if it can stay quantized."""
    if node.op_type not in KEEP_CODES or not (output and output.is_float):
        return None
    codes = _codes(node, inputs, output, opset) if output.size and output.rank else None
    return replace(output, quantized=codes) if codes else None


def _codes(
    node: onnx.NodeProto, inputs: Mapping[str, Tensor], output: Tensor, opset: int
) -> Quantized | None:
    source, attributes = inputs[node.input[0]], rules.attributes_of(node)
    if node.op_type == "DequantizeLinear":
        values = (np.asarray(inputs[name].expanded().value) for name in node.input if name)
        codes, scales, *zeros = values
        if codes.dtype.name not in CODE_BITS:
            return None
        zero = zeros[0] if zeros else np.zeros(scales.shape, codes.dtype)
        if zero.size != scales.size:
            return None
        counts, blocks = block_lengths(codes.shape, scales.shape, attributes)
        return Quantized.of(codes, scales.reshape(counts), zero.reshape(counts), blocks)
    if (weights := source.quantized) is None:
        return None
    if node.op_type == "Transpose":
        return weights.transposed(attributes.get("perm", range(source.rank)[::-1]))
    if node.op_type != "Slice":
        return weights.reshaped(output.shape) if output.size == source.size else None

    def sliced(array: np.ndarray) -> np.ndarray:
        return rules.evaluate(node, {**inputs, node.input[0]: constant("", array)}, opset)[0]

    return weights.moved(sliced)
