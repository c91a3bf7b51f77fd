"""How integer codes stand for floats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

# The types of codes, each with its lowest and highest.
CODE_RANGES = {
    "int4": (-8, 7),
    "uint4": (0, 15),
    "int8": (-128, 127),
    "uint8": (0, 255),
    "int16": (-32768, 32767),
    "uint16": (0, 65535),
}
# The types that fit in a byte on the GPU, each with its bits.
CODE_BITS = {"int4": 4, "uint4": 4, "int8": 8, "uint8": 8}


@dataclass(frozen=True)
class Levels:
    """The values that a tensor is rounded to: `scale` times each integer from `low` to `high`.

    There are at most 256, and zero is one of them.
    """

    scale: float
    low: int
    high: int

    @staticmethod
    def of(scale: float, zero: int, dtype: np.dtype) -> "Levels":
        low, high = CODE_RANGES[dtype.name]
        return Levels(scale, low - zero, high - zero)

    @property
    def offset(self) -> int:
        """A level is stored as the signed byte that is this much lower."""
        return self.low + 128

    @property
    def parameters(self) -> tuple[float, ...]:
        """The Levels of shaders/levels.glsl."""
        return self.scale, float(self.low), float(self.high), float(self.offset)


@dataclass(frozen=True, eq=False)
class Quantized:
    """A constant that is (codes - zeros) * scales. A block of codes shares a scale and a zero."""

    codes: np.ndarray  # int8, within the signed range of `bits`, as the zeros are
    scales: np.ndarray  # float32, of the codes' rank
    zeros: np.ndarray  # int8, in the scales' shape
    blocks: tuple[int, ...]  # a block's length along each axis
    bits: int

    @staticmethod
    def of(
        codes: np.ndarray, scales: np.ndarray, zeros: np.ndarray, blocks: Sequence[int]
    ) -> "Quantized":
        """From codes and zeros of any type in CODE_BITS."""
        bits = CODE_BITS[codes.dtype.name]
        shift = CODE_RANGES[codes.dtype.name][0] + 2 ** (bits - 1)

        def signed(array: np.ndarray) -> np.ndarray:
            if not shift:
                return array.astype(np.int8, copy=False)
            return np.subtract(array.astype(np.uint8, copy=False), np.uint8(shift)).view(np.int8)

        return Quantized(
            signed(codes), scales.astype(np.float32), signed(zeros), tuple(blocks), bits
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def spread(self, factors: np.ndarray) -> np.ndarray:
        """A value for each code, from one for each block."""
        for axis, (length, block) in enumerate(zip(self.shape, self.blocks, strict=True)):
            if 1 < block < length:
                factors = factors.take(np.arange(length) // block, axis)
        return np.broadcast_to(factors, self.shape)

    def steps(self) -> np.ndarray:
        """Each code less its zero."""
        return np.subtract(self.codes, self.spread(self.zeros), dtype=np.int16)

    def expanded(self) -> np.ndarray:
        return np.asarray(self.steps() * self.spread(self.scales))

    def transposed(self, order: Sequence[int]) -> "Quantized":
        arrays = (array.transpose(order) for array in (self.codes, self.scales, self.zeros))
        codes, scales, zeros = arrays
        return Quantized(codes, scales, zeros, tuple(self.blocks[a] for a in order), self.bits)

    def reshaped(self, shape: Sequence[int]) -> "Quantized":
        kept = [axis for axis, length in enumerate(self.shape) if length > 1]
        if [self.shape[axis] for axis in kept] != [length for length in shape if length > 1]:
            return self.moved(lambda array: array.reshape(shape))
        old = iter(kept)  # only axes of one come or go, which is common and needs no search
        blocks = tuple(self.blocks[next(old)] if length > 1 else 1 for length in shape)
        counts = [-(-length // block) for length, block in zip(shape, blocks, strict=True)]
        scales, zeros = self.scales.reshape(counts), self.zeros.reshape(counts)
        return Quantized(self.codes.reshape(shape), scales, zeros, blocks, self.bits)

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "Quantized":
        """With its elements picked or arranged by `move`."""
        scales, zeros = (move(self.spread(factors)) for factors in (self.scales, self.zeros))
        return self.with_elements(move(self.codes), scales, zeros)

    def with_elements(
        self, codes: np.ndarray, scales: np.ndarray, zeros: np.ndarray
    ) -> "Quantized":
        """From a scale and a zero for every code. It finds the longest blocks that they allow."""
        blocks = []
        for axis, length in enumerate(codes.shape):
            changes = (np.diff(scales, axis=axis) != 0) | (np.diff(zeros, axis=axis) != 0)
            others = tuple(other for other in range(codes.ndim) if other != axis)
            blocks.append(int(np.gcd.reduce(np.flatnonzero(changes.any(others)) + 1)) or length)
            firsts = np.arange(0, length, blocks[-1])
            scales, zeros = scales.take(firsts, axis), zeros.take(firsts, axis)
        return replace(self, codes=codes, scales=scales, zeros=zeros, blocks=tuple(blocks))


def reshaped(weights: np.ndarray | Quantized, shape: Sequence[int]) -> np.ndarray | Quantized:
    return weights.reshaped(shape) if isinstance(weights, Quantized) else weights.reshape(shape)


def in_words(codes: np.ndarray, bits: int) -> np.ndarray:
    """Codes of 4 or 8 bits in C order, in 32-bit words, with the first in the lowest bits."""
    flat = np.ascontiguousarray(codes, np.int8).ravel().view(np.uint8)
    flat = np.pad(flat, (0, -flat.size % (32 // bits)))
    return (flat if bits == 8 else flat[::2] & 15 | flat[1::2] << 4).view("<u4")


def in_sections(*sections: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Arrays of 32-bit values as one of words, and where each starts, in texels of four words."""
    padded = [np.pad(one.ravel().view("<u4"), (0, -one.size % 4)) for one in sections]
    starts = np.cumsum([0, *(one.size // 4 for one in padded[:-1])])
    return np.concatenate(padded), starts.tolist()
