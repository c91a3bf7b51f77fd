"""Ops that make tensors, or move their values about."""

import math
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from backend.executorch.aten.registry import TRANSLATIONS, translates
from backend.executorch.builder import INDEX, Builder, UntranslatableError, inner_type
from backend.executorch.calls import ALIAS, PteTensor


@translates(ALIAS, "alias_copy", "clone", "detach_copy", "lift_fresh_copy", "prepack")
@translates("_to_copy", "_clone_dim_order", "_to_dim_order_copy")
def convert(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> str:
    return build.read(x, out.dtype)


@translates("view_copy", "et_view", "squeeze_copy", "unsqueeze_copy")
def view(build: Builder, out: PteTensor, x: PteTensor, *_: Any) -> str:
    return build.reshape(x, out.shape)


@translates("permute", "permute_copy", "t_copy")
def permute(build: Builder, out: PteTensor, x: PteTensor, order: list[int] | None = None) -> str:
    rank = len(x.shape)
    return build.node("Transpose", x, perm=[axis % rank for axis in order or range(rank)[::-1]])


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
def index(build: Builder, out: PteTensor, x: PteTensor, indices: list[PteTensor | None]) -> str:
    given = [(axis, tensor) for axis, tensor in enumerate(indices) if tensor]
    if len(given) != 1 or inner_type(given[0][1].dtype) != INDEX:
        raise UntranslatableError("by a mask, or by several tensors")
    return build.node("Gather", x, given[0][1], axis=given[0][0])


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


@translates("full", "full_like")
def full(build: Builder, out: PteTensor, like: Any, value: float, *_: Any) -> str:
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
    **dict.fromkeys(("zeros", "zeros_like"), partial(filled, 0)),
    **dict.fromkeys(("ones", "ones_like"), partial(filled, 1)),
)
