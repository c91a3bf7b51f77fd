"""The parts of a transformer that the Vulkan delegate fuses."""

import numpy as np

from backend.executorch.aten.registry import translates
from backend.executorch.builder import FLOAT, Builder
from backend.executorch.calls import PteTensor


@translates("sdpa")
def attention(
    build: Builder,
    out: PteTensor,
    query: PteTensor,
    key: PteTensor,
    value: PteTensor,
    mask: PteTensor | None,
    scale: float | None,
) -> str:
    *batch, rows, columns = range(len(key.shape))
    scores = build.node("MatMul", query, build.node("Transpose", key, perm=[*batch, columns, rows]))
    factor = query.shape[-1] ** -0.5 if scale is None else scale
    scores = build.node("Mul", scores, build.read(factor))
    if mask is None:
        return build.node("MatMul", build.node("Softmax", scores), value)
    weights = build.node("Softmax", build.node("Add", scores, mask))
    # A row that is wholly masked attends to nothing.
    is_shut = build.node("Equal", build.node("ReduceMax", mask, [-1]), build.read(-np.inf))
    return build.node("MatMul", build.node("Where", is_shut, build.read(0), weights), value)


@translates("swiglu")
def gated(build: Builder, out: PteTensor, gate: PteTensor, up: PteTensor) -> str:
    return build.node("Mul", build.node("Mul", gate, build.node("Sigmoid", gate)), up)


@translates("apply_rotary_emb")
def rotate_pairs(
    build: Builder, out: PteTensor, query: PteTensor, key: PteTensor, cos: PteTensor, sin: PteTensor
) -> list[str]:
    """Queries and keys are batch, position, head and feature. Neighbouring features pair up."""
    by_position = (query.shape[1], -1, query.shape[-1] // 2, 1)
    tables = [build.reshape(table, by_position) for table in (cos, sin)]
    return [_rotate_neighbours(build, x, *tables) for x in (query, key)]


@translates("apply_rotary_emb_interleaved")
def rotate_by_pairs(build: Builder, out: PteTensor, x: PteTensor, turns: PteTensor) -> str:
    pairs = build.reshape(turns, (x.shape[1], x.shape[2] // 2, 2))
    return _rotate_neighbours(build, x, *(_last(build, pairs, at, at + 1) for at in (0, 1)))


@translates("apply_rotary_emb_hf")
def rotate_halves(
    build: Builder,
    out: PteTensor,
    query: PteTensor,
    key: PteTensor,
    cos: PteTensor,
    sin: PteTensor,
    start: int,
) -> list[str]:
    """Features pair up across the halves of the tables' width. Those past it stay as they are."""
    length, width = query.shape[1], cos.shape[-1]
    tables = [
        build.reshape(
            build.node("Slice", table, [start], [start + length], [0]), (length, 1, width)
        )
        for table in (cos, sin)
    ]

    def rotate(x: PteTensor) -> str:
        first, second = _last(build, x, 0, width // 2), _last(build, x, width // 2, width)
        across = build.node("Concat", build.node("Neg", second), first, axis=-1)
        if width == x.shape[-1]:
            return _mix(build, build.read(x), across, *tables)
        turned = _mix(build, _last(build, x, 0, width), across, *tables)
        return build.node("Concat", turned, _last(build, x, width, x.shape[-1]), axis=-1)

    return [rotate(query), rotate(key)]


def _rotate_neighbours(build: Builder, x: PteTensor, cos: str, sin: str) -> str:
    pairs = build.reshape(x, (*x.shape[:-1], -1, 2))
    swapped = build.node("Slice", pairs, [-1], [-3], [-1], [-1])
    signed = build.node("Mul", sin, np.array([-1, 1], FLOAT))
    return build.reshape(_mix(build, pairs, swapped, cos, signed), x.shape)


def _mix(build: Builder, x: str, across: str, cos: str, sin: str) -> str:
    return build.node("Add", build.node("Mul", x, cos), build.node("Mul", across, sin))


def _last(build: Builder, x: PteTensor | str, start: int, end: int) -> str:
    return build.node("Slice", x, [start], [end], [-1])
