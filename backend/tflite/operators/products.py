"""Matrix products."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import LiteBuilder
from backend.tflite.graph import LiteCall, LiteTensor
from backend.tflite.operators.elementwise import activated
from backend.tflite.operators.registry import translates
from backend.tflite.schema import FlagOptions, FullyConnectedOptions


def weights_of(
    b: LiteBuilder, source: LiteTensor, weights: LiteTensor, order: Sequence[int]
) -> str:
    """The weights that multiply `source`, with their axes in ONNX's order."""
    if weights.data is None:
        return b.moved(weights, "Transpose", weights, perm=order)
    is_unpacked = weights in b.makers
    if weights.type == "uint8" and not (source.quantization or is_unpacked):
        # The first dynamic-range files call their signed weights uint8.
        weights.type, weights.data = "int8", weights.data.view(np.int8)
    return b.weights(weights, order)


def bias_of(call: LiteCall, index: int) -> LiteTensor | None:
    """LiteRT adds an integer bias to the integer sum, whatever scale the file gives it."""
    bias = call.optional(index)
    if not bias or bias.data is None or bias.type not in ("int32", "int64"):
        return bias
    factors = [t.quantization for t in call.inputs if t.quantization and t is not bias]
    if len(factors) != 2 or any(factor.block_size for factor in factors):
        return bias
    scale = factors[0].scale * factors[1].scale
    found = replace(factors[0], scale=scale, zero_point=np.zeros_like(scale), axis=0)
    return replace(bias, quantization=found)


@translates("FULLY_CONNECTED")
def fully_connected(b: LiteBuilder, call: LiteCall) -> str:
    (source, weights), options = call.inputs[:2], call.options(FullyConnectedOptions)
    if options.is_shuffled:
        raise UntranslatableError("with shuffled weights")
    rows, bias, depth = b.read(source), bias_of(call, 2), weights.shape[1]
    if not options.keeps_axes and source.shape[1:] != (depth,):
        rows = b.moved(source, "Reshape", rows, [-1, depth])
    matrix = weights_of(b, source, weights, (1, 0))
    if options.keeps_axes and source.rank != 2:
        result = b.node("MatMul", rows, matrix)
        result = b.node("Add", result, bias) if bias else result
    else:
        result = b.node("Gemm", rows, matrix, bias)
    return activated(b, call, result, options.activation)


@translates("BATCH_MATMUL")
def batch_matmul(b: LiteBuilder, call: LiteCall) -> str:
    def operand(tensor: LiteTensor, is_transposed: bool) -> str:
        *batch, rows, columns = range(tensor.rank)
        order = (*batch, columns, rows)
        return weights_of(b, call.inputs[0], tensor, order) if is_transposed else b.read(tensor)

    (left, right), options = call.inputs, call.options(FlagOptions)
    return b.node("MatMul", operand(left, options.first), operand(right, options.second))
