"""From the bytes of a constant to an array: plain, four bits a value, or sparse."""

from math import prod
from typing import Any

import ml_dtypes
import numpy as np

from backend.tflite.schema import Sparsity

NIBBLES = (np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4))


def decode(
    data: memoryview, dtype: np.dtype, shape: tuple[int, ...], sparsity: Sparsity | None
) -> np.ndarray:
    if sparsity is None:
        return _values(data, dtype, prod(shape)).reshape(shape)
    places = _places(sparsity, shape)
    dense = np.zeros(prod(shape), dtype)
    dense[places] = _values(data, dtype, len(places))
    return dense.reshape(shape)


def _values(data: memoryview, dtype: np.dtype, count: int) -> np.ndarray:
    if dtype not in NIBBLES:
        return np.frombuffer(data, dtype, count)
    pairs = np.frombuffer(data, np.uint8, (count + 1) // 2)
    return np.column_stack([pairs & 15, pairs >> 4]).ravel()[:count].view(dtype)


def _places(sparsity: Sparsity, shape: tuple[int, ...]) -> np.ndarray:
    """Where each stored value lies in C order.

    The axes form a tree. Along a dense one every index follows each entry of the level above, and
    along a compressed one that entry's segment of the indices does.
    """
    rank, blocked = len(shape), sparsity.blocked_axes
    levels: dict[int, Any] = dict(zip(sparsity.order, sparsity.axes, strict=True))
    if sorted(levels) != list(range(rank + len(blocked))) or len(set(blocked)) < len(blocked):
        raise ValueError("the axes of its sparse weights are not those of their shape")
    sizes, strides = list(shape), [prod(shape[axis + 1 :]) for axis in range(rank)]
    for inner, axis in enumerate(blocked, rank):
        block = levels[inner].dense_size
        if block < 1 or sizes[axis] % block:
            raise ValueError("the blocks of its sparse weights do not fit their shape")
        sizes.append(block)
        strides.append(strides[axis])
        sizes[axis] //= block
        strides[axis] *= block
    places = np.zeros(1, np.int64)
    for axis, level in levels.items():
        if not level.is_compressed:
            places = np.add.outer(places, np.arange(sizes[axis]) * strides[axis]).ravel()
            continue
        counts, indices = np.diff(level.segments.values), np.array(level.indices.values, np.int64)
        fits = np.all((counts <= sizes[axis]) & (counts >= 0)) and counts.sum() == len(indices)
        if not (fits and np.all((indices >= 0) & (indices < sizes[axis]))):
            raise ValueError("an index of its sparse weights is outside their shape")
        places = np.repeat(places, counts) + indices * strides[axis]
    return places
