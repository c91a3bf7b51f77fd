"""Tensors, and how the kernels lay them out."""

from dataclasses import dataclass, field
from math import prod

import numpy as np

FLOAT = np.dtype(np.float32)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


@dataclass(frozen=True)
class Layout:
    """Any shape, seen as NCHW. Channels go in slices of four; a slice holds every pixel.

    In a buffer the slices follow each other. In an image each is a tile, `width` wide and
    `rows` high. The channels that fill up the last slice always hold finite values.
    """

    batch: int
    channels: int
    height: int
    width: int

    @property
    def slices(self) -> int:
        return ceil_div(self.channels, 4)

    @property
    def rows(self) -> int:
        return self.batch * self.height

    @property
    def pixels(self) -> int:
        return self.rows * self.width

    @property
    def texels(self) -> int:
        return self.slices * self.pixels


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype = FLOAT
    value: np.ndarray | None = field(default=None, compare=False, repr=False)  # if constant

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def layout(self) -> Layout:
        if len(self.shape) <= 1:
            return Layout(1, self.size, 1, 1)
        batch, channels, *rest = self.shape
        return Layout(batch, channels, prod(rest[:-1]), prod(rest[-1:]))


def constant(name: str, value: np.ndarray) -> Tensor:
    return Tensor(name, value.shape, value.dtype, value)


def pad_axis(array: np.ndarray, axis: int, multiple: int) -> np.ndarray:
    """The array with zeros added, so that the length of `axis` is a multiple of `multiple`."""
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def pack(value: np.ndarray, layout: Layout) -> np.ndarray:
    """A constant in the order that kernels read from a buffer."""
    padded = pad_axis(value.reshape(layout.batch, layout.channels, -1), 1, 4)
    return padded.reshape(layout.batch, layout.slices, 4, -1).transpose(1, 0, 3, 2)
