"""Ops that combine values along axes."""

import math
from functools import partial
from typing import Any

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import BOOL, FLOAT, Builder
from backend.executorch.calls import PteTensor

Axes = int | list[int] | None


def reduce(
    op: str, build: Builder, out: PteTensor, x: PteTensor, axes: Axes = None, *_: Any
) -> str:
    return _reduce(build, op, build.read(x, out.dtype), x, axes, len(out.shape) == len(x.shape))


def position(
    op: str, build: Builder, out: PteTensor, x: PteTensor, axis: int | None, keep: bool
) -> str:
    if axis is None:
        return build.reshape(build.node(op, build.reshape(x, (-1,))), out.shape)
    return build.node(op, x, axis=axis, keepdims=int(keep))


def extreme(kind: str, build: Builder, out: PteTensor, x: PteTensor, *along: Any) -> list[str]:
    """Along an axis, it gives the positions too."""
    values = reduce(f"Reduce{kind}", build, out, x, *along)
    return [values, position(f"Arg{kind}", build, out, x, *along)] if along else [values]


def softmax(op: str, build: Builder, out: PteTensor, x: PteTensor, axis: int, *_: Any) -> str:
    return build.node(op, x, axis=axis)


TRANSLATIONS.update(
    mean=partial(reduce, "ReduceMean"),
    sum=partial(reduce, "ReduceSum"),
    prod=partial(reduce, "ReduceProd"),
    amax=partial(reduce, "ReduceMax"),
    amin=partial(reduce, "ReduceMin"),
    max=partial(extreme, "Max"),
    min=partial(extreme, "Min"),
    argmax=partial(position, "ArgMax"),
    argmin=partial(position, "ArgMin"),
    _softmax=partial(softmax, "Softmax"),
    _log_softmax=partial(softmax, "LogSoftmax"),
)


@translates("any")
def any_true(build: Builder, out: PteTensor, x: PteTensor, axes: Axes = None, *_: Any) -> str:
    flags = build.read(x, FLOAT) if x.dtype == BOOL else build.node("Abs", build.read(x, FLOAT))
    largest = _reduce(build, "ReduceMax", flags, x, axes, len(out.shape) == len(x.shape))
    return build.node("Greater", largest, build.read(0.0))


@translates("var")
def variance(
    build: Builder, out: PteTensor, x: PteTensor, axes: Axes, correction: Any, *_: Any
) -> str:
    centred = build.node("Sub", x, _reduce(build, "ReduceMean", build.read(x), x, axes, True))
    squares = build.node("Mul", centred, centred)
    mean = _reduce(build, "ReduceMean", squares, x, axes, len(out.shape) == len(x.shape))
    count = math.prod(x.shape) // math.prod(out.shape)
    freedom = count - (1 if correction is None else correction)
    return build.node("Mul", mean, build.read(count / freedom if freedom > 0 else math.nan))


@translates("topk")
def largest(
    build: Builder, out: PteTensor, x: PteTensor, count: int, axis: int, descending: bool, *_: Any
) -> list[str]:
    return build.results_of("TopK", 2, x, [count], axis=axis, largest=int(descending))


@translates("cumsum")
def running_sum(build: Builder, out: PteTensor, x: PteTensor, axis: int, *_: Any) -> str:
    """Adds copies that are shifted by 1, 2, 4... places. Only adding keeps integers exact."""
    result, size, zero = build.read(x, out.dtype), x.shape[axis], build.read(0, out.dtype)
    for reach in (2**power for power in range((size - 1).bit_length())):
        earlier = build.node("Slice", result, [0], [size - reach], [axis])
        result = build.node("Add", result, build.node("Pad", earlier, [reach, 0], zero, [axis]))
    return result


def _reduce(build: Builder, op: str, name: str, x: PteTensor, axes: Axes, keep: bool) -> str:
    listed = [axes] if isinstance(axes, int) else axes or list(range(len(x.shape)))
    return build.node(op, name, listed, keepdims=int(keep))
