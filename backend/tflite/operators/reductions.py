"""Operators that sum, search or normalize along an axis."""

import numpy as np

from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import FLOAT, TO_PLANAR, LiteBuilder, Planar
from backend.tflite.graph import LiteCall
from backend.tflite.operators.elementwise import activated
from backend.tflite.operators.registry import translates
from backend.tflite.schema import ActivationOptions, FactorOptions, FlagOptions, ResponseNormOptions

REDUCTIONS = {
    "MEAN": "ReduceMean",
    "SUM": "ReduceSum",
    "REDUCE_PROD": "ReduceProd",
    "REDUCE_MAX": "ReduceMax",
    "REDUCE_MIN": "ReduceMin",
    "REDUCE_ANY": "ReduceMax",
    "REDUCE_ALL": "ReduceMin",
}
LEAST_NORM = 1e-6  # that L2_NORMALIZATION divides by
MOST_NORMED_CHANNELS = 2048  # LOCAL_RESPONSE_NORMALIZATION's matrix grows with the square of this


@translates(*REDUCTIONS)
def reduce(b: LiteBuilder, call: LiteCall) -> str:
    source, keeps = call.inputs[0], call.options(FlagOptions).first
    axes = sorted({axis % max(1, source.rank) for axis in call.inputs[1].constant.ravel().tolist()})
    # Without its height and width, an image has one layout only.
    planar = source.rank == 4 and b.is_planar(source) and (keeps or {1, 2} <= set(axes))
    if planar:
        axes = sorted(map(TO_PLANAR.index, axes))
    x = b.read(source, planar)
    result = b.node(REDUCTIONS[call.op], x, axes, keepdims=int(keeps), noop_with_empty_axes=1)
    return Planar(result) if planar and keeps else result


@translates("ARG_MAX", "ARG_MIN")
def argument(b: LiteBuilder, call: LiteCall) -> str:
    source, axis = call.inputs
    op = call.op.title().replace("_", "")
    return b.cast(b.node(op, source, axis=axis.constant.item(), keepdims=0), call.output.dtype)


@translates("TOPK_V2")
def top(b: LiteBuilder, call: LiteCall) -> list[str]:
    source, count = call.inputs
    values, indices = b.several(2, "TopK", source, [count.constant.item()])
    return [values, b.cast(indices, call.outputs[1].dtype)]


@translates("CUMSUM")
def cumulative_sum(b: LiteBuilder, call: LiteCall) -> str:
    (source, axis), options = call.inputs, call.options(FlagOptions)
    flags = {"exclusive": int(options.first), "reverse": int(options.second)}
    return b.node("CumSum", source, axis.constant.item(), **flags)


@translates("SOFTMAX")
def softmax(b: LiteBuilder, call: LiteCall) -> str:
    x, beta = b.read(call.inputs[0]), call.options(FactorOptions).factor
    return b.node("Softmax", x if beta == 1 else b.node("Mul", x, np.float32(beta)))


@translates("LOG_SOFTMAX")
def log_softmax(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("LogSoftmax", call.inputs[0])


@translates("L2_NORMALIZATION")
def normalize(b: LiteBuilder, call: LiteCall) -> str:
    x = b.read(call.inputs[0])
    norm = b.node("Max", b.node("ReduceL2", x, [-1]), np.float32(LEAST_NORM))
    return activated(b, call, b.node("Div", x, norm), call.options(ActivationOptions).activation)


@translates("LOCAL_RESPONSE_NORMALIZATION")
def response_norm(b: LiteBuilder, call: LiteCall) -> str:
    source, options = call.inputs[0], call.options(ResponseNormOptions)
    if not 0 < source.shape[-1] <= MOST_NORMED_CHANNELS:
        raise UntranslatableError(f"of over {MOST_NORMED_CHANNELS} channels")
    channels = np.arange(source.shape[-1])
    near = (abs(channels[:, None] - channels) <= options.radius).astype(FLOAT)
    sums = b.node("MatMul", b.node("Mul", source, source), near)
    base = b.node("Add", b.node("Mul", sums, np.float32(options.alpha)), np.float32(options.bias))
    return b.node("Mul", source, b.node("Pow", base, np.float32(-options.beta)))
