"""onnxruntime's attention ops, as two matrix products about a softmax."""

from math import sqrt

import numpy as np
from onnx import TensorProto

from backend.ir.tensor import Tensor
from backend.onnx_import.rewrites.integer import dequantized
from backend.onnx_import.rewrites.site import Site, rewrites
from backend.ops.base import NodeError

HEADS_FIRST = [0, 2, 1, 3]


@rewrites("Attention", "QAttention")
def _with_projection(site: Site) -> list[str | None]:
    site.refuse("do_rotary", "past_present_share_buffer")
    if site.node.op_type == "QAttention":
        operands = dequantized(site, 0, 3, 6), dequantized(site, 1, 4, 7)
        mask, past, bias, dtype = site.optional(5), site.optional(8), None, site.input(2).dtype
    else:
        operands = site.input(0).name, site.input(1).name
        mask, past, bias, dtype = *map(site.optional, (3, 4, 5)), site.input(0).dtype
    widths = site.attributes.get("qkv_hidden_sizes", [site.input(1).shape[-1] // 3] * 3)
    projected = site.plus(site.op("MatMul", *operands), 2)
    query, *memory = (_heads(site, it) for it in site.ops("Split", 3, projected, widths, axis=2))
    length = known = site.input(0).shape[1]
    if past:
        earlier = [site.op("Gather", past, np.array(index)) for index in (0, 1)]
        memory = [site.op("Concat", *pair, axis=2) for pair in zip(earlier, memory, strict=True)]
        known += past.shape[3]
    addends = bias, _mask(site, mask, length, known, dtype)
    present = site.op("Concat", *(site.op("Unsqueeze", it, [0]) for it in memory), axis=0)
    return [_attend(site, query, memory, addends, widths[0], dtype), present]


@rewrites("MultiHeadAttention")
def _without_projection(site: Site) -> list[str | None]:
    sources = [site.input(index) for index in range(3)]
    if sources[0].rank != 3 or site.optional(8):
        raise NodeError("its query is packed, or its past shares a buffer")
    (_, length, width), dtype = sources[0].shape, sources[0].dtype

    def heads(index: int) -> str:
        if (source := sources[index]).rank == 4:  # a cache, which has its heads and its bias
            return source.name
        if not site.optional(3):
            return _heads(site, source.name)
        start = index * width
        bias = site.op("Slice", site.input(3), [start], [start + source.shape[-1]])
        return _heads(site, site.op("Add", source, bias))

    query, *memory = map(heads, range(3))
    known = sources[1].shape[-2]
    if past := site.optional(6):
        memory = [site.op("Concat", site.input(6 + at), memory[at], axis=2) for at in (0, 1)]
        known += past.shape[2]
    addends = site.optional(5), _mask(site, site.optional(4), length, known, dtype)
    return [_attend(site, query, memory, addends, width, dtype), *memory]


def _heads(site: Site, rows: str) -> str:
    split = site.op("Reshape", rows, [0, 0, site.required("num_heads"), -1])
    return site.op("Transpose", split, perm=HEADS_FIRST)


def _attend(
    site: Site,
    query: str,
    memory: list[str],
    addends: tuple[Tensor | str | None, ...],
    width: int,
    dtype: np.dtype,
) -> str:
    scale = site.attributes.get("scale") or sqrt(site.required("num_heads") / width)
    keys, values = site.op("Transpose", memory[0], perm=[0, 1, 3, 2]), memory[1]
    scores = site.times(site.op("MatMul", query, keys), scale, dtype)
    for addend in filter(None, addends):
        scores = site.op("Add", scores, addend)
    mixed = site.op("MatMul", site.op("Softmax", scores), values)
    return site.op("Reshape", site.op("Transpose", mixed, perm=HEADS_FIRST), [0, 0, -1])


def _mask(site: Site, mask: Tensor | None, length: int, known: int, dtype: np.dtype) -> str | None:
    """What is added to the scores of `length` queries for `known` keys."""
    addend, lowest = None, np.array(np.finfo(dtype).min, dtype)
    places, nothing = np.arange(known, dtype=np.int32), np.zeros((), dtype)
    if mask:
        hidden = max(site.attributes.get("mask_filter_value", -10000.0), float(lowest))
        addend = site.op("Where", _visible(site, mask, places), nothing, np.array(hidden, dtype))
    if site.attributes.get("unidirectional") and length > 1:
        if known < length:
            raise NodeError("it is unidirectional, with fewer keys than queries")
        earlier = site.op("LessOrEqual", places, places[known - length :, None])
        addend = site.op("Where", earlier, addend or nothing, lowest)
    return addend


def _visible(site: Site, mask: Tensor, places: np.ndarray) -> str:
    batch = site.input(0).shape[0]
    if mask.rank in (2, 3):
        shape = [mask.shape[0], 1, -1, mask.shape[-1]]
        return site.op("Cast", site.op("Reshape", mask, shape), to=TensorProto.BOOL)
    if mask.shape == (batch,):  # where each sequence ends
        return site.op("Less", places, site.op("Reshape", mask, [batch, 1, 1, 1]))
    if mask.shape != (2 * batch,):
        raise NodeError(f"its mask has the shape {mask.shape}")
    ends, starts = site.ops("Split", 2, site.op("Reshape", mask, [-1, 1, 1, 1]), num_outputs=2)
    return site.op("And", site.op("Less", places, ends), site.op("GreaterOrEqual", places, starts))
