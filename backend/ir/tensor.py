"""Tensors, and how the kernels lay them out."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from backend.ir.quantization import Levels, Quantized

FLOAT, INT, BOOL = np.dtype(np.float32), np.dtype(np.int64), np.dtype(np.bool_)
# The types of inputs and outputs, numbered as in shaders/port.glsl. On the GPU every float type
# has its layer's precision, and every other type is a 32-bit integer.
PORT_TYPES = {
    **{"float32": 0, "float16": 1, "int32": 2, "uint32": 2, "int64": 3, "uint64": 3},
    **{"uint8": 4, "bool": 4, "int8": 5, "uint16": 6, "int16": 7},
}
# The range of half's normal numbers. GPUs may flush what is smaller to zero.
SMALLEST_HALF, LARGEST_HALF = 2.0**-14, 65504.0


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


@dataclass(frozen=True)
class Layout:
    """One axis holds the channels, which go in slices of four. A slice holds every pixel.

    The pixels are the other axes in C order, seen as batch, height and width. In a buffer the
    slices follow each other; in an image each is a tile. The channels that fill up the last
    slice always hold finite values.
    """

    batch: int
    channels: int
    height: int
    width: int
    inner: int  # the distance between two channels in the tensor's C order

    @property
    def slices(self) -> int:
        return ceil_div(self.channels, 4)

    @property
    def pixels(self) -> int:
        return self.batch * self.height * self.width

    @property
    def texels(self) -> int:
        return self.slices * self.pixels


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype = FLOAT
    axis: int = -1  # of the channels
    value: np.ndarray | None = field(default=None, compare=False, repr=False)  # if constant
    # In place of `value`, for a constant that an op reads as integer codes.
    quantized: Quantized | None = field(default=None, compare=False, repr=False)
    levels: Levels | None = field(default=None, compare=False)  # it is rounded to these when stored

    def __post_init__(self) -> None:
        object.__setattr__(self, "axis", self.axis % max(1, self.rank))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_constant(self) -> bool:
        return self.value is not None or self.quantized is not None

    def expanded(self) -> "Tensor":
        """With a `value` in place of its codes, if it has any."""
        if self.quantized is None:
            return self
        return replace(self, value=self.quantized.expanded().astype(self.dtype), quantized=None)

    @cached_property
    def layout(self) -> Layout:
        shape = self.shape or (1,)
        *others, width = (1, *shape[: self.axis], *shape[self.axis + 1 :])
        inner = prod(shape[self.axis + 1 :])
        return Layout(prod(others[:2]), shape[self.axis], prod(others[2:]), width, inner)


def constant(name: str, value: np.ndarray, axis: int = -1) -> Tensor:
    return Tensor(name, value.shape, value.dtype, axis, value)


def is_wide(value: np.ndarray) -> bool:
    """Whether half cannot hold a constant: a mask's huge number, or an epsilon's tiny one."""
    peak = max(float(value.max()), -float(value.min())) if value.dtype.kind == "f" else 0
    return peak > LARGEST_HALF or 0 < peak < SMALLEST_HALF


def is_past_int32(value: np.ndarray) -> bool:
    wider = value.dtype.kind in "iu" and not np.can_cast(value.dtype, np.int32)
    return wider and bool((value.astype(np.int32) != value).any())


def to_int32(value: ArrayLike) -> np.ndarray:
    """A constant past 32 bits stands for "no limit"."""
    return np.clip(np.asarray(value, np.int64), -(2**31), 2**31 - 1)


def pad_axis(array: np.ndarray, axis: int, multiple: int) -> np.ndarray:
    """The array with zeros added, so that the length of `axis` is a multiple of `multiple`."""
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def pack(value: np.ndarray, layout: Layout) -> np.ndarray:
    """A constant in the order that kernels read from a buffer."""
    padded = pad_axis(value.reshape(-1, layout.channels, layout.inner), 1, 4)
    return padded.reshape(-1, layout.slices, 4, layout.inner).transpose(1, 0, 3, 2)
