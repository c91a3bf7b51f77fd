"""Ops that make tensors, or move their values about."""

import math
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import Builder, inner_type
from backend.executorch.calls import ALIAS, PteTensor, scaled_weights


@translates(ALIAS, "alias_copy", "clone", "detach_copy", "lift_fresh_copy", "prepack")
@translates("_to_copy", "_clone_dim_order", "_to_dim_order_copy")
def convert(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> str | PteTensor:
    if x.data is not None and inner_type(x.dtype) == inner_type(out.dtype):
        return x
    if x.data is not None and out.dtype.kind == "f":  # integers, which are converted when read
        return PteTensor(x.shape, out.dtype, x.data)
    return build.read(x, out.dtype)


@translates("view_copy", "et_view", "squeeze_copy", "unsqueeze_copy")
def view(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> str:
    return build.reshape(x, out.shape)


@translates("permute", "permute_copy", "t_copy")
def permute(
    build: Builder, out: PteTensor, x: PteTensor, order: list[int] | None = None
) -> str | PteTensor:
    rank = len(x.shape)
    axes = [axis % rank for axis in order or range(rank)[::-1]]
    if x.data is None or not (given := x.scales):
        return build.node("Transpose", x, perm=axes)
    # The codes move, so that nothing comes between quantized weights and their product.
    moved = replace(given, axis=axes.index(given.axis))
    if given.block:
        zeros = None if given.zeros is None else given.zeros.transpose(axes)
        moved = replace(moved, scales=given.scales.transpose(axes), zeros=zeros)
    return scaled_weights(x.data.transpose(axes), moved)


@translates("expand_copy")
def expand(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> str:
    name = build.read(x, out.dtype)
    return name if x.shape == out.shape else build.node("Expand", name, list(out.shape))


@translates("copy")
def copy(build: Builder, out: PteTensor, target: PteTensor, source: PteTensor, *_: Any) -> str:
    return expand(build, out, source)


@translates("repeat")
def repeat(build: Builder, out: PteTensor, x: PteTensor, times: list[int]) -> str:
    return build.node("Tile", build.reshape(x, (1,) * (len(times) - len(x.shape)) + x.shape), times)


@translates("cat")
def concatenate(build: Builder, out: PteTensor, parts: list[PteTensor], axis: int) -> str:
    names = [build.read(part, out.dtype) for part in parts if math.prod(part.shape)]
    return build.node("Concat", *names, axis=axis)


@translates("slice_copy")
def take_range(build: Builder, out: PteTensor, x: PteTensor, axis: int, *bounds: int | None) -> str:
    start, end, step = slice(*bounds).indices(x.shape[axis])
    return build.node("Slice", x, [start], [end], [axis], [step])


@translates("split_with_sizes_copy", "split_copy")
def split(
    build: Builder, out: PteTensor, x: PteTensor, sizes: list[int] | int, axis: int
) -> list[str]:
    if isinstance(sizes, int):
        sizes = [sizes] * math.ceil(x.shape[axis] / sizes)
    ranges = pairwise(accumulate(sizes, initial=0))
    return [take_range(build, out, x, axis, start, end) for start, end in ranges]


@translates("select_copy")
def select(build: Builder, out: PteTensor, x: PteTensor, axis: int, index: int) -> str:
    start = index % x.shape[axis]
    return build.reshape(take_range(build, out, x, axis, start, start + 1), out.shape)


@translates("slice_scatter")
def put_range(
    build: Builder, out: PteTensor, x: PteTensor, new: PteTensor, axis: int, *bounds: Any
) -> str:
    """`x[start:end:step] = new`, as a choice among the values of both."""
    size = x.shape[axis]
    sources, replaced = np.arange(size), range(size)[slice(*bounds)]
    sources[replaced] = size + np.arange(len(replaced))
    shape = list(x.shape)
    shape[axis] = len(replaced)
    values = build.reshape(build.read(new, out.dtype), tuple(shape))
    return build.node("Gather", build.node("Concat", x, values, axis=axis), sources, axis=axis)


@translates("select_scatter")
def put(build: Builder, out: PteTensor, x: PteTensor, new: PteTensor, axis: int, index: int) -> str:
    start = index % x.shape[axis]
    return put_range(build, out, x, new, axis, start, start + 1)


@translates("flip")
def flip(build: Builder, out: PteTensor, x: PteTensor, axes: list[int]) -> str:
    back = [-1] * len(axes)
    return build.node("Slice", x, back, [-1 - x.shape[axis] for axis in axes], axes, back)


@translates("pixel_shuffle")
def pixel_shuffle(build: Builder, out: PteTensor, x: PteTensor, factor: int) -> str:
    return build.node("DepthToSpace", x, blocksize=factor, mode="CRD")


@translates("pixel_unshuffle")
def pixel_unshuffle(build: Builder, out: PteTensor, x: PteTensor, factor: int) -> str:
    blocks = build.reshape(x, (-1, out.shape[-2], factor, out.shape[-1], factor))
    return build.reshape(build.node("Transpose", blocks, perm=[0, 2, 4, 1, 3]), out.shape)


def pad(
    mode: str, build: Builder, out: PteTensor, x: PteTensor, pads: list[int], value: float = 0
) -> str:
    """ATen lists a pair for each axis, from the last. ONNX lists all starts, then all ends."""
    pads = pads + [0] * (2 * len(x.shape) - len(pads))
    return build.node("Pad", x, pads[-2::-2] + pads[::-2], build.read(value, out.dtype), mode=mode)


@translates("full", "full_like", "fill")
def full(build: Builder, out: PteTensor, like: Any, value: PteTensor | float, *_: Any) -> str:
    scalar = build.read(value, out.dtype)
    return build.node("Expand", scalar, list(out.shape)) if out.shape else scalar


@translates("scalar_tensor")
def scalar_tensor(build: Builder, out: PteTensor, value: float, *_: Any) -> str:
    return full(build, out, None, value)


def filled(value: float, build: Builder, out: PteTensor, *_: Any) -> str:
    return full(build, out, None, value)


@translates("arange")
def arange(build: Builder, out: PteTensor, *args: Any) -> str:
    start, step = (args[0], args[2]) if len(args) > 2 and args[2] else (0, 1)
    return build.read(PteTensor(out.shape, out.dtype, start + step * np.arange(out.shape[0])))


TRANSLATIONS.update(
    constant_pad_nd=partial(pad, "constant"),
    **dict.fromkeys(("reflection_pad1d", "reflection_pad2d"), partial(pad, "reflect")),
    **dict.fromkeys(("replication_pad1d", "replication_pad2d"), partial(pad, "edge")),
    **dict.fromkeys(("zeros", "zeros_like", "empty", "_empty_dim_order"), partial(filled, 0)),
    **dict.fromkeys(("ones", "ones_like"), partial(filled, 1)),
)
