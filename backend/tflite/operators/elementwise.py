"""Operators that work element by element, in whichever layout their operands have."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import FLOAT, LiteBuilder, Planar, inner_type
from backend.tflite.graph import LiteCall
from backend.tflite.operators.registry import translates
from backend.tflite.schema import ActivationOptions, FactorOptions, FlagOptions

RENAMED = {
    **{op.upper(): op for op in ("Abs", "Ceil", "Cos", "Elu", "Equal", "Exp", "Floor", "Greater")},
    **{op.upper(): op for op in ("Less", "Log", "Neg", "Pow", "PRelu", "Relu", "Round", "Sign")},
    **{op.upper(): op for op in ("Sin", "Sqrt", "Tanh")},
    "GREATER_EQUAL": "GreaterOrEqual",
    "HARD_SWISH": "HardSwish",
    "LESS_EQUAL": "LessOrEqual",
    "LOGICAL_AND": "And",
    "LOGICAL_NOT": "Not",
    "LOGICAL_OR": "Or",
    "LOGISTIC": "Sigmoid",
    "MAXIMUM": "Max",
    "MINIMUM": "Min",
    "SELECT_V2": "Where",
}
BOUNDS = {"RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6), "RELU_0_TO_1": (0, 1)}
FUSED_ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH")

Formula = Callable[..., str]  # takes the builder, the call, and the name of each operand


def formula(*ops: str) -> Callable[[Formula], Formula]:
    def register(function: Formula) -> Formula:
        @translates(*ops)
        def translate(b: LiteBuilder, call: LiteCall) -> str:
            planar = call.output.rank == 4 and b.is_planar(*call.inputs)
            operands = [b.read(tensor, planar and tensor.rank > 0) for tensor in call.inputs]
            name = function(b, call, *operands)
            return Planar(name) if planar else name

        return function

    return register


def activated(b: LiteBuilder, call: LiteCall, name: str, fused: int) -> str:
    if fused >= len(FUSED_ACTIVATIONS):
        raise UntranslatableError(f"with the fused activation {fused}")
    return _activation(b, FUSED_ACTIVATIONS[fused], name, inner_type(call.output))


def _activation(b: LiteBuilder, kind: str, name: str, dtype: np.dtype) -> str:
    if kind in BOUNDS:
        return b.node("Clip", name, *(np.array(bound, dtype) for bound in BOUNDS[kind]))
    if kind == "RELU" and dtype != FLOAT:
        return b.node("Max", name, np.zeros((), dtype))
    return name if kind == "NONE" else b.node(RENAMED[kind], name)


@formula(*RENAMED)
def renamed(b: LiteBuilder, call: LiteCall, *operands: str) -> str:
    return b.node(RENAMED[call.op], *operands)


@formula(*BOUNDS)
def bounded(b: LiteBuilder, call: LiteCall, x: str) -> str:
    return _activation(b, call.op, x, inner_type(call.output))


@formula("ADD", "SUB", "MUL", "DIV")
def arithmetic(b: LiteBuilder, call: LiteCall, x: str, y: str) -> str:
    result = b.node(call.op.title(), x, y)
    return activated(b, call, result, call.options(ActivationOptions).activation)


@formula("ADD_N")
def add_all(b: LiteBuilder, call: LiteCall, *terms: str) -> str:
    return reduce(lambda x, y: b.node("Add", x, y), terms)


@formula("QUANTIZE", "DEQUANTIZE")
def requantize(b: LiteBuilder, call: LiteCall, x: str) -> str:
    return x  # the builder converts each tensor as it is read and bound


@formula("NOT_EQUAL")
def not_equal(b: LiteBuilder, call: LiteCall, x: str, y: str) -> str:
    return b.node("Not", b.node("Equal", x, y))


@formula("SQUARE", "SQUARED_DIFFERENCE")
def square(b: LiteBuilder, call: LiteCall, x: str, y: str = "") -> str:
    base = b.node("Sub", x, y) if y else x
    return b.node("Mul", base, base)


@formula("RSQRT")
def reciprocal_root(b: LiteBuilder, call: LiteCall, x: str) -> str:
    return b.node("Reciprocal", b.node("Sqrt", x))


@formula("FLOOR_DIV")
def floor_divide(b: LiteBuilder, call: LiteCall, x: str, y: str) -> str:
    if inner_type(call.output) == FLOAT:
        return b.node("Floor", b.node("Div", x, y))
    return b.node("Div", b.node("Sub", x, b.node("Mod", x, y)), y)


@formula("FLOOR_MOD")
def floor_remainder(b: LiteBuilder, call: LiteCall, x: str, y: str) -> str:
    if inner_type(call.output) != FLOAT:
        return b.node("Mod", x, y)
    rest = b.node("Mod", x, y, fmod=1)  # has the sign of x, and must have that of y
    opposed = b.node("Less", b.node("Mul", b.node("Sign", rest), y), np.float32(0))
    return b.node("Where", opposed, b.node("Add", rest, y), rest)


@formula("LEAKY_RELU")
def leaky_relu(b: LiteBuilder, call: LiteCall, x: str) -> str:
    return b.node("LeakyRelu", x, alpha=float(call.options(FactorOptions).factor))


@formula("GELU")
def gelu(b: LiteBuilder, call: LiteCall, x: str) -> str:
    return b.node("Gelu", x, approximate="tanh" if call.options(FlagOptions).first else "none")


@translates("CAST")
def cast(b: LiteBuilder, call: LiteCall) -> str:
    """It converts the stored integers, whatever scale they have."""
    if call.output.quantization:
        raise UntranslatableError("to a quantized type")
    source = call.inputs[0]
    if source.data is not None:
        plain = source if source in b.makers else replace(source, quantization=None)
        return b.cast(b.read(plain), inner_type(call.output))
    name = b.cast(b.stored(source), inner_type(call.output))
    return Planar(name) if b.is_planar(source) else name


@translates("SELECT")
def select(b: LiteBuilder, call: LiteCall) -> str:
    condition, chosen, other = call.inputs
    flags = b.read(condition)
    if condition.rank == 1 < chosen.rank:  # it chooses whole rows
        flags = b.node("Unsqueeze", flags, list(range(1, chosen.rank)))
    return b.node("Where", flags, chosen, other)
