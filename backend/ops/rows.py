"""What the ops that work along each pixel's channels share."""

from collections.abc import Sequence
from math import prod

from backend.ir.layer import DEFAULT_GROUP, Grid
from backend.ir.tensor import Tensor
from backend.ops.base import Node
from backend.ops.remap import emit_layout, emit_reshape, emit_transpose

TEXELS_A_PART = 4  # an invocation reads about this many before the work is split further


def split_of(texels: int) -> int:
    """How many invocations share a sum over `texels`."""
    split = 1
    while split < DEFAULT_GROUP and split * TEXELS_A_PART < texels:
        split *= 2
    return split


def row_grid(source: Tensor) -> Grid:
    split = split_of(source.layout.slices)
    return Grid(source.layout.pixels, 1, DEFAULT_GROUP // split, 1, split)


def emit_rows(node: Node, source: Tensor, axes: Sequence[int]) -> Tensor:
    """The source with `axes` joined as its channels. If they were apart, they move to the end."""
    if len(axes) == 1:
        return emit_layout(node, source, axes[0])
    kept = [axis for axis in range(source.rank) if axis not in axes]
    shape = [*(source.shape[axis] for axis in kept), prod(source.shape[axis] for axis in axes)]
    return emit_reshape(node, emit_transpose(node, source, [*kept, *axes]), shape, -1)
