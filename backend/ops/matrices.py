"""Where a batch of matrices lies in a tensor, as shaders/matmul.comp addresses it."""

from typing import NamedTuple

import numpy as np

from backend.ir.tensor import Layout

Shape = tuple[int, ...]  # two batch axes, rows and columns


class Place(NamedTuple):
    """A matrix's rows are pixels and its columns channels, or if `transposed` the reverse."""

    first: tuple[int, int]  # the pixel and slice at which the first matrix starts
    outer: tuple[int, int]  # and the step of both along each batch axis
    inner: tuple[int, int]
    stride: int = 1  # in pixels
    transposed: bool = False

    @property
    def numbers(self) -> tuple[int, ...]:
        return *self.first, *self.outer, *self.inner, self.stride, 0

    def elements(self, shape: Shape, layout: Layout) -> np.ndarray:
        """Each element's index in the tensor's C order."""
        pixel, channel = self._pixels_and_channels(shape)
        return pixel + (pixel // layout.inner * (layout.channels - 1) + channel) * layout.inner

    def _pixels_and_channels(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        outer, inner, row, column = np.ogrid[tuple(map(slice, shape))]
        row, column = (column, row) if self.transposed else (row, column)
        pixel, slices = (
            self.first[i] + outer * self.outer[i] + inner * self.inner[i] for i in (0, 1)
        )
        return pixel + row * self.stride, 4 * slices + column


def whole_tensor(shape: Shape, shared: bool) -> Place:
    """For a tensor that is just the matrices, or the one matrix that is `shared` by all."""
    step = 0 if shared else shape[2]
    return Place((0, 0), (step * shape[1], 0), (step, 0))


def find_place(elements: np.ndarray, layout: Layout, transposed: bool) -> Place | None:
    """The place with these elements, if there is one whose matrices lie in whole slices."""
    plane, rest = np.divmod(elements, layout.inner)
    item, channels = np.divmod(plane, layout.channels)
    pixels = item * layout.inner + rest

    def step(axis: int) -> tuple[int, int]:
        second = tuple(int(i == axis and size > 1) for i, size in enumerate(elements.shape))
        return int(pixels[second] - pixels.flat[0]), int(channels[second] - channels.flat[0]) // 4

    first = int(pixels.flat[0]), int(channels.flat[0]) // 4
    place = Place(first, step(0), step(1), step(3 if transposed else 2)[0], transposed)
    run = elements.shape[2 if transposed else 3]
    found = zip((pixels, channels), place._pixels_and_channels(elements.shape), strict=True)
    fits = (run % 4 == 0 or run == layout.channels) and all(np.all(a == b) for a, b in found)
    return place if fits else None
