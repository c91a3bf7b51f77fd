"""Arithmetic, comparisons and activations. An operand may be a tensor or a scalar."""

import math
from functools import partial
from typing import Any

import numpy as np

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import BOOL, FLOAT, INDEX, Builder
from backend.executorch.calls import PteTensor
from backend.onnx_builder import UntranslatableError

Operand = PteTensor | float

# Their operands take the type of their result.
PLAIN = {
    **{op.lower(): op for op in ("Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Mul", "Neg")},
    **{op.lower(): op for op in ("Pow", "Reciprocal", "Relu", "Round", "Sigmoid", "Sign", "Sin")},
    **{op.lower(): op for op in ("Sqrt", "Tanh", "HardSwish")},
    **{"minimum": "Min", "maximum": "Max"},
}
LOGICAL = ("And", "Or", "Xor", "Not")
COMPARISONS = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual"}
COMPARISONS |= {"gt": "Greater", "ge": "GreaterOrEqual"}


def plain(op: str, build: Builder, out: PteTensor, *operands: Operand) -> str:
    if op in LOGICAL and out.dtype != BOOL:
        raise UntranslatableError("on integers")
    return build.node(op, *(build.read(operand, out.dtype) for operand in operands))


def compare(op: str, build: Builder, out: PteTensor, *operands: Operand) -> str:
    kinds = [x.dtype.kind if isinstance(x, PteTensor) else np.dtype(type(x)).kind for x in operands]
    return build.node(op, *(build.read(x, FLOAT if "f" in kinds else INDEX) for x in operands))


TRANSLATIONS.update({name: partial(plain, op) for name, op in PLAIN.items()})
TRANSLATIONS.update({name: partial(compare, op) for name, op in COMPARISONS.items()})
TRANSLATIONS.update(
    {
        f"{kind}_{op.lower()}": partial(plain, op)
        for kind in ("logical", "bitwise")
        for op in LOGICAL
    }
)


@translates("ne")
def unequal(build: Builder, out: PteTensor, a: Operand, b: Operand) -> str:
    return build.node("Not", compare("Equal", build, out, a, b))


def scaled_sum(
    op: str, build: Builder, out: PteTensor, a: Operand, b: Operand, alpha: float = 1
) -> str:
    second = build.read(b, out.dtype) if alpha == 1 else plain("Mul", build, out, b, alpha)
    return build.node(op, build.read(a, out.dtype), second)


TRANSLATIONS.update(add=partial(scaled_sum, "Add"), sub=partial(scaled_sum, "Sub"))


@translates("div")
def divide(
    build: Builder, out: PteTensor, a: Operand, b: Operand, rounding: str | None = None
) -> str:
    if rounding is None or (rounding == "trunc" and out.dtype.kind != "f"):
        return plain("Div", build, out, a, b)
    if out.dtype.kind == "f":
        quotient = plain("Div", build, out, a, b)
        return build.node("Floor", quotient) if rounding == "floor" else trunc(build, out, quotient)
    whole = build.node("Sub", build.read(a, out.dtype), plain("Mod", build, out, a, b))
    return build.node("Div", whole, build.read(b, out.dtype))


@translates("floor_divide")
def floor_divide(build: Builder, out: PteTensor, a: Operand, b: Operand) -> str:
    return divide(build, out, a, b, "floor")


def left_over(rounding: str, build: Builder, out: PteTensor, a: Operand, b: Operand) -> str:
    whole = build.node("Mul", divide(build, out, a, b, rounding), build.read(b, out.dtype))
    return build.node("Sub", build.read(a, out.dtype), whole)


TRANSLATIONS.update(remainder=partial(left_over, "floor"), fmod=partial(left_over, "trunc"))


@translates("trunc")
def trunc(build: Builder, out: PteTensor, x: PteTensor | str) -> str:
    return build.node("Mul", build.node("Sign", x), build.node("Floor", build.node("Abs", x)))


@translates("isnan")
def is_nan(build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("IsNaN", build.read(x, FLOAT))


@translates("isinf")
def is_infinite(build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("Equal", build.node("Abs", build.read(x, FLOAT)), build.read(math.inf))


@translates("rsqrt")
def inverse_root(build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("Reciprocal", plain("Sqrt", build, out, x))


def logarithm(base: int, build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("Mul", plain("Log", build, out, x), build.read(1 / math.log(base)))


TRANSLATIONS.update(log2=partial(logarithm, 2), log10=partial(logarithm, 10))


@translates("log1p")
def log1p(build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("Log", plain("Add", build, out, x, 1))


@translates("expm1")
def expm1(build: Builder, out: PteTensor, x: PteTensor) -> str:
    return build.node("Sub", plain("Exp", build, out, x), build.read(1))


@translates("where")
def where(build: Builder, out: PteTensor, condition: PteTensor, a: Operand, b: Operand) -> str:
    return build.node("Where", condition, build.read(a, out.dtype), build.read(b, out.dtype))


@translates("masked_fill")
def masked_fill(
    build: Builder, out: PteTensor, x: PteTensor, mask: PteTensor, value: Operand
) -> str:
    return where(build, out, mask, value, x)


@translates("clamp", "hardtanh")
def clamp(
    build: Builder, out: PteTensor, x: PteTensor | str, low: Any = None, high: Any = None
) -> str:
    result = x if isinstance(x, str) else build.read(x, out.dtype)
    # A missing bound may be written as None, as infinity or as the largest float.
    low, high = (
        bound if isinstance(bound, PteTensor) or (bound is not None and abs(bound) < 3e38) else None
        for bound in (low, high)
    )
    if (low, high) == (0, None) and out.dtype.kind == "f":
        return build.node("Relu", result)
    bounds = [None if bound is None else build.read(bound, out.dtype) for bound in (low, high)]
    if not any(isinstance(bound, PteTensor) for bound in (low, high)):
        return build.node("Clip", result, *bounds) if any(bounds) else result
    for op, bound in zip(("Max", "Min"), bounds, strict=True):
        result = build.node(op, result, bound) if bound else result
    return result


@translates("leaky_relu")
def leaky_relu(build: Builder, out: PteTensor, x: PteTensor | str, slope: float) -> str:
    return build.node("LeakyRelu", x, alpha=float(slope))


def activate(build: Builder, out: PteTensor, x: str, name: str = "none", *settings: float) -> str:
    """The activation that a fused op names."""
    match name:
        case "none":
            return x
        case "relu":
            return build.node("Relu", x)
        case "clamp":
            return clamp(build, out, x, *settings)
        case "leaky_relu":
            return leaky_relu(build, out, x, settings[0])
    raise UntranslatableError(f"with the activation {name}")


@translates("hardshrink")
def hard_shrink(build: Builder, out: PteTensor, x: PteTensor, limit: float) -> str:
    is_small = build.node("LessOrEqual", build.node("Abs", x), build.read(limit))
    return build.node("Where", is_small, build.read(0), x)


@translates("elu")
def elu(
    build: Builder, out: PteTensor, x: PteTensor, alpha: float, scale: float, inner: float
) -> str:
    if inner != 1:
        raise UntranslatableError("with an input scale")
    result = build.node("Elu", x, alpha=float(alpha))
    return result if scale == 1 else build.node("Mul", result, build.read(scale))


@translates("gelu")
def gelu(build: Builder, out: PteTensor, x: PteTensor, approximate: str) -> str:
    return build.node("Gelu", x, approximate=approximate)
