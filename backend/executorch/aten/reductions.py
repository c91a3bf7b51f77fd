"""Ops that combine values along axes."""

from functools import partial
from typing import Any

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import BOOL, FLOAT, Builder
from backend.executorch.calls import Tensor

Axes = int | list[int] | None


def reduce(op: str, build: Builder, out: Tensor, x: Tensor, axes: Axes = None, *_: Any) -> str:
    return _reduce(build, op, build.read(x, out.dtype), x, axes, len(out.shape) == len(x.shape))


def position(op: str, build: Builder, out: Tensor, x: Tensor, axis: int | None, keep: bool) -> str:
    if axis is None:
        return build.reshape(build.node(op, build.reshape(x, (-1,))), out.shape)
    return build.node(op, x, axis=axis, keepdims=int(keep))


def softmax(op: str, build: Builder, out: Tensor, x: Tensor, axis: int, *_: Any) -> str:
    return build.node(op, x, axis=axis)


TRANSLATIONS.update(
    mean=partial(reduce, "ReduceMean"),
    sum=partial(reduce, "ReduceSum"),
    amax=partial(reduce, "ReduceMax"),
    amin=partial(reduce, "ReduceMin"),
    argmax=partial(position, "ArgMax"),
    argmin=partial(position, "ArgMin"),
    _softmax=partial(softmax, "Softmax"),
    _log_softmax=partial(softmax, "LogSoftmax"),
)


@translates("any")
def any_true(build: Builder, out: Tensor, x: Tensor, axes: Axes = None, *_: Any) -> str:
    flags = build.read(x, FLOAT) if x.dtype == BOOL else build.node("Abs", build.read(x, FLOAT))
    largest = _reduce(build, "ReduceMax", flags, x, axes, len(out.shape) == len(x.shape))
    return build.node("Greater", largest, build.read(0.0))


@translates("cumsum")
def running_sum(build: Builder, out: Tensor, x: Tensor, axis: int, *_: Any) -> str:
    return build.node("CumSum", build.read(x, out.dtype), axis)


def _reduce(build: Builder, op: str, name: str, x: Tensor, axes: Axes, keep: bool) -> str:
    listed = [axes] if isinstance(axes, int) else axes or list(range(len(x.shape)))
    return build.node(op, name, listed, keepdims=int(keep))
