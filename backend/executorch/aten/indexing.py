"""Ops that read or write at places which tensors give, or which a pattern does."""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import BOOL, INDEX, Builder, inner_type
from backend.executorch.calls import PteTensor
from backend.onnx_builder import UntranslatableError

Indices = list[PteTensor | None]  # one for each axis, from the first. None takes all of it


@translates("embedding")
def embedding(build: Builder, out: PteTensor, table: PteTensor, indices: PteTensor, *_: Any) -> str:
    return build.node("Gather", table, indices)


@translates("index_select")
def index_select(
    build: Builder, out: PteTensor, x: PteTensor, axis: int, indices: PteTensor
) -> str:
    return build.node("Gather", x, build.reshape(indices, (out.shape[axis],)), axis=axis)


@translates("gather")
def gather(
    build: Builder, out: PteTensor, x: PteTensor, axis: int, indices: PteTensor, *_: Any
) -> str:
    return build.node("GatherElements", x, indices, axis=axis)


@translates("index")
def index(build: Builder, out: PteTensor, x: PteTensor, indices: Indices) -> str:
    merged, axis, places, _ = _along_one_axis(build, x, indices)
    return build.node("Gather", merged, places, axis=axis)


@translates("index_put")
def index_put(
    build: Builder, out: PteTensor, x: PteTensor, indices: Indices, new: PteTensor, adds: bool
) -> str:
    values, (mask, *others) = build.read(new, out.dtype), indices
    if mask and mask.dtype == BOOL and not others and math.prod(new.shape) == 1:
        mask_shape = mask.shape + (1,) * (len(x.shape) - len(mask.shape))
        values = build.reshape(values, ())
        values = build.node("Add", x, values) if adds else values
        return build.node("Where", build.reshape(mask, mask_shape), values, x)
    # Indexing the positions of the values tells where each new one goes.
    positions = build.tensor(build.count(x.shape), x.shape, INDEX)
    merged, axis, places, shape = _along_one_axis(build, positions, indices)
    targets = build.reshape(build.node("Gather", merged, places, axis=axis), (-1,))
    values = build.reshape(build.node("Expand", values, list(shape)), (-1,))
    flat, how = build.reshape(x, (-1,)), "add" if adds else "none"
    result = build.node("ScatterElements", flat, targets, values, reduction=how)
    return build.reshape(result, x.shape)


def scatter(
    how: str, build: Builder, out: PteTensor, x: PteTensor, axis: int, indices: PteTensor, new: Any
) -> str:
    values = build.read(new, out.dtype)
    if not isinstance(new, PteTensor):
        values = build.node("Expand", values, list(indices.shape))
    elif new.shape != indices.shape:
        values = build.node("Slice", values, [0] * len(new.shape), list(indices.shape))
    return build.node("ScatterElements", x, indices, values, axis=axis, reduction=how)


TRANSLATIONS.update(scatter=partial(scatter, "none"), scatter_add=partial(scatter, "add"))


@translates("unfold_copy")
def windows(build: Builder, out: PteTensor, x: PteTensor, axis: int, size: int, step: int) -> str:
    axis %= len(x.shape)
    places = _strided(build, (out.shape[axis], size), [step, 1], 0)
    order = [at for at in range(len(out.shape)) if at != axis + 1] + [axis + 1]
    return build.node("Transpose", build.node("Gather", x, places, axis=axis), perm=order)


@translates("as_strided_copy")
def as_strided(
    build: Builder, out: PteTensor, x: PteTensor, shape: Any, strides: list[int], start: int | None
) -> str:
    places = _strided(build, out.shape, strides, start or 0)
    return build.node("Gather", build.reshape(x, (-1,)), places)


def _strided(build: Builder, shape: tuple[int, ...], strides: list[int], start: int) -> str:
    places = build.read(start, INDEX)
    for axis, (side, stride) in enumerate(zip(shape, strides, strict=True)):
        steps = build.count((side,) + (1,) * (len(shape) - 1 - axis))
        places = build.node("Add", places, build.node("Mul", steps, stride))
    return places


def _along_one_axis(
    build: Builder, x: PteTensor, indices: Indices
) -> tuple[str, int, str, tuple[int, ...]]:
    """`x` with its indexed axes merged, that axis, the places along it, and the result's shape."""
    given = {axis: tensor for axis, tensor in enumerate(indices) if tensor}
    if any(inner_type(tensor.dtype) != INDEX for tensor in given.values()):
        raise UntranslatableError("by a mask")
    axes = list(given)
    rest = [axis for axis in range(len(x.shape)) if axis not in given]
    # As in NumPy, indexed axes that are not neighbours move to the front.
    at = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    before, after = ([x.shape[axis] for axis in side] for side in (rest[:at], rest[at:]))
    shape = (*before, *np.broadcast_shapes(*(tensor.shape for tensor in given.values())), *after)
    if len(axes) == 1:
        return build.read(x), at, build.read(given[at]), shape

    def merge(places: str, axis: int) -> str:
        earlier = build.node("Mul", places, x.shape[axis])
        return build.node("Add", earlier, from_start(axis))

    def from_start(axis: int) -> str:
        is_negative = build.node("Less", given[axis], 0)
        wrapped = build.node("Add", given[axis], x.shape[axis])
        return build.node("Where", is_negative, wrapped, given[axis])

    moved = build.node("Transpose", x, perm=rest[:at] + axes + rest[at:])
    merged = build.reshape(moved, (*before, -1, *after))
    return merged, at, reduce(merge, axes[1:], from_start(axes[0])), shape
