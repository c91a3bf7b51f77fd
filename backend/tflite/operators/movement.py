"""Operators that only move values, or make them from a shape."""

from math import prod

import numpy as np

from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import INDEX, LONGEST_TABLE, TO_PLANAR, LiteBuilder, Planar, inner_type
from backend.tflite.graph import DYNAMIC, LiteCall, LiteTensor
from backend.tflite.operators.elementwise import activated
from backend.tflite.operators.registry import translates
from backend.tflite.schema import (
    ConcatenationOptions,
    FlagOptions,
    IntegerOptions,
    ListOptions,
    StridedSliceOptions,
)

FARTHEST = 2**62  # past either end of any axis


@translates("RESHAPE")
def reshape(b: LiteBuilder, call: LiteCall) -> str:
    source, shape, wanted = call.inputs[0], call.optional(1), call.output.shape
    if wanted and DYNAMIC not in wanted:
        return b.node("Reshape", source, list(wanted))
    if shape and shape.rank == 1:
        return b.node("Reshape", source, b.indices(shape))
    sizes = call.options(ListOptions).values
    return b.node("Reshape", source, [] if sizes == [0] else sizes)  # a scalar's, in old files


@translates("SQUEEZE")
def squeeze(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Squeeze", call.inputs[0], call.options(ListOptions).values or None)


@translates("EXPAND_DIMS")
def expand_dims(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Unsqueeze", call.inputs[0], [call.inputs[1].constant.item()])


@translates("TRANSPOSE")
def transpose(b: LiteBuilder, call: LiteCall) -> str:
    source, order = call.inputs
    return b.node("Transpose", source, perm=(order.constant % order.constant.size).tolist())


@translates("CONCATENATION")
def concatenate(b: LiteBuilder, call: LiteCall) -> str:
    options, planar = call.options(ConcatenationOptions), b.is_planar(*call.inputs)
    axis = TO_PLANAR.index(options.axis % 4) if planar else options.axis
    result = b.node("Concat", *(b.read(tensor, planar) for tensor in call.inputs), axis=axis)
    result = activated(b, call, result, options.activation)
    return Planar(result) if planar else result


@translates("PACK")
def pack(b: LiteBuilder, call: LiteCall) -> str:
    axis = call.options(IntegerOptions).second
    parts = [b.moved(tensor, "Unsqueeze", tensor, [axis]) for tensor in call.inputs]
    return b.node("Concat", *parts, axis=axis)


@translates("UNPACK")
def unpack(b: LiteBuilder, call: LiteCall) -> list[str]:
    axis, count = call.options(IntegerOptions).second, len(call.outputs)
    parts = b.several(count, "Split", call.inputs[0], axis=axis, num_outputs=count)
    return [b.node("Squeeze", part, [axis]) for part in parts]


@translates("SPLIT")
def split(b: LiteBuilder, call: LiteCall) -> list[str]:
    (axis, source), count = call.inputs, len(call.outputs)
    return b.several(count, "Split", source, axis=axis.constant.item(), num_outputs=count)


@translates("SPLIT_V")
def split_by_sizes(b: LiteBuilder, call: LiteCall) -> list[str]:
    source, sizes, axis = call.inputs[0], call.inputs[1].constant, call.inputs[2].constant.item()
    if sizes.min() < 0:  # that part takes the rest
        sizes = np.where(sizes < 0, source.fixed_shape[axis] - sizes.sum() - 1, sizes)
    return b.several(len(call.outputs), "Split", source, sizes.tolist(), axis=axis)


@translates("PAD", "PADV2")
def pad(b: LiteBuilder, call: LiteCall) -> str:
    source, sides, fill = call.inputs[0], call.inputs[1].constant, call.optional(2)
    planar = b.is_planar(source)
    pads = (sides[list(TO_PLANAR)] if planar else sides).T.ravel().tolist()
    value = fill and b.node("Reshape", fill, [])
    result = b.node("Pad", b.read(source, planar), pads, value)
    return Planar(result) if planar else result


@translates("MIRROR_PAD")
def mirror_pad(b: LiteBuilder, call: LiteCall) -> str:
    source, sides = call.inputs[0], call.inputs[1].constant
    if not call.options(FlagOptions).first:
        return b.node("Pad", source, sides.T.ravel().tolist(), mode="reflect")
    result = b.read(source)  # the edge itself is mirrored too, for which ONNX has no mode
    for axis, (size, pair) in enumerate(zip(source.fixed_shape, sides, strict=True)):
        if pair.any():
            if not pair.max() <= size <= LONGEST_TABLE:
                raise UntranslatableError(f"past its axis, or along over {LONGEST_TABLE:,}")
            result = b.node("Gather", result, np.pad(np.arange(size), pair, "symmetric"), axis=axis)
    return result


@translates("SLICE")
def slice_by_sizes(b: LiteBuilder, call: LiteCall) -> str:
    source, starts, sizes = call.inputs
    if starts.data is not None and sizes.data is not None:
        ends = np.where(sizes.data < 0, FARTHEST, starts.data.astype(INDEX) + sizes.data)
        return b.node("Slice", source, b.indices(starts), ends)
    first, count = b.indices(starts), b.indices(sizes)
    last = b.node("Where", b.node("Less", count, 0), FARTHEST, b.node("Add", first, count))
    return b.node("Slice", source, first, last)


@translates("STRIDED_SLICE")
def strided_slice(b: LiteBuilder, call: LiteCall) -> str:
    (source, starts, ends, strides), options = call.inputs, call.options(StridedSliceOptions)
    if options.ends_are_lengths:
        raise UntranslatableError("with lengths for ends")
    count = strides.constant.size
    masks = (options.ellipsis, options.new_axes, options.dropped_axes)
    ellipsis, new, dropped, open_start, open_end = (
        (mask >> np.arange(count) & 1).astype(bool)
        for mask in (*masks, options.open_starts, options.open_ends)
    )
    new &= ~ellipsis
    dropped &= ~(ellipsis | new)
    axes = np.arange(count) - count * (ellipsis.cumsum() > 0)  # after an ellipsis, from the end
    steps = np.where(new | dropped, 1, strides.constant).astype(INDEX)
    far = np.where(steps > 0, FARTHEST, -FARTHEST)
    last = far
    if dropped.any():
        index = np.where(open_start, 0, starts.constant)
        last = np.where(dropped & (index != -1), index + 1, far)
    kept = np.flatnonzero(~ellipsis)

    def bounds(given: LiteTensor, replaced: np.ndarray, by: np.ndarray) -> str | np.ndarray:
        if given.data is not None:
            return np.where(replaced, by, given.data)[kept]
        return b.node("Gather", b.node("Where", replaced, by, b.indices(given)), kept)

    result = b.node("Unsqueeze", source, axes[new]) if new.any() else b.read(source)
    if kept.size:
        first = bounds(starts, open_start | new, -far)
        stop = bounds(ends, open_end | new | dropped, last)
        result = b.node("Slice", result, first, stop, axes[kept], steps[kept])
    return b.node("Squeeze", result, axes[dropped]) if dropped.any() else result


@translates("REVERSE_V2")
def reverse(b: LiteBuilder, call: LiteCall) -> str:
    axes = call.inputs[1].constant.ravel().tolist()
    back = [-1] * len(axes)
    return b.node("Slice", call.inputs[0], back, [-FARTHEST] * len(axes), axes, back)


@translates("TILE", "BROADCAST_TO")
def repeat(b: LiteBuilder, call: LiteCall) -> str:
    source, counts = call.inputs
    return b.node("Tile" if call.op == "TILE" else "Expand", source, b.indices(counts))


@translates("GATHER")
def gather(b: LiteBuilder, call: LiteCall) -> str:
    (source, indices), options = call.inputs, call.options(IntegerOptions)
    axis, batches = options.first, options.second + indices.rank * (options.second < 0)
    if not batches:
        return b.node("Gather", source, indices, axis=axis)
    if axis % source.rank != batches:
        raise UntranslatableError("with axes between its batch and its own")
    places = b.node("Unsqueeze", b.indices(indices), [-1])
    return b.node("GatherND", source, places, batch_dims=batches)


@translates("EMBEDDING_LOOKUP")
def embedding(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Gather", call.inputs[1], call.inputs[0])


@translates("GATHER_ND")
def gather_nd(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("GatherND", call.inputs[0], b.indices(call.inputs[1]))


@translates("ONE_HOT")
def one_hot(b: LiteBuilder, call: LiteCall) -> str:
    indices, depth, hot, cold = call.inputs
    axis = call.options(IntegerOptions).first % (indices.rank + 1)
    classes = b.node("Range", 0, depth.constant.item(), 1)
    classes = b.node("Reshape", classes, [-1] + [1] * (indices.rank - axis))
    found = b.node("Equal", b.node("Unsqueeze", b.indices(indices), [axis]), classes)
    return b.node("Where", found, hot, cold)


@translates("SPACE_TO_BATCH_ND")
def space_to_batch(b: LiteBuilder, call: LiteCall) -> str:
    source, block, sides = call.inputs[0], call.inputs[1].constant, call.inputs[2].constant
    *sizes, channels = call.output.fixed_shape[1:]
    padded = b.node("Pad", source, np.pad(sides, ((1, 1), (0, 0))).T.ravel().tolist())
    pairs = np.column_stack([sizes, block]).ravel().tolist()
    end = len(pairs) + 1
    order = [*range(2, end, 2), 0, *range(1, end, 2), end]
    moved = b.node("Transpose", b.node("Reshape", padded, [-1, *pairs, channels]), perm=order)
    return b.node("Reshape", moved, [-1, *sizes, channels])


@translates("BATCH_TO_SPACE_ND")
def batch_to_space(b: LiteBuilder, call: LiteCall) -> str:
    source, block, crops = call.inputs[0], call.inputs[1].constant, call.inputs[2].constant
    (batch, *sizes, channels), count = source.fixed_shape, len(block)
    split = b.node("Reshape", source, [*block, batch // prod(block.tolist()), *sizes, channels])
    pairs = [axis for at in range(count) for axis in (count + 1 + at, at)]
    moved = b.node("Transpose", split, perm=[count, *pairs, 2 * count + 1])
    whole = block * sizes
    joined = b.node("Reshape", moved, [-1, *whole, channels])
    starts, ends = crops[:, 0].tolist(), (whole - crops[:, 1]).tolist()
    return b.node("Slice", joined, starts, ends, list(range(1, count + 1)))


@translates("SHAPE")
def shape_of(b: LiteBuilder, call: LiteCall) -> str:
    return b.cast(b.node("Shape", call.inputs[0]), call.output.dtype)


@translates("RANK")
def rank_of(b: LiteBuilder, call: LiteCall) -> str:
    return b.cast(b.node("Size", b.node("Shape", call.inputs[0])), call.output.dtype)


@translates("FILL")
def fill(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Expand", call.inputs[1], b.indices(call.inputs[0]))


@translates("ZEROS_LIKE")
def zeros_like(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Expand", np.zeros((), inner_type(call.output)), b.node("Shape", call.inputs[0]))


@translates("RANGE")
def count_up(b: LiteBuilder, call: LiteCall) -> str:
    return b.node("Range", *call.inputs)
