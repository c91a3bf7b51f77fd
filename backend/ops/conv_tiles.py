"""How a convolution's work is divided among invocations."""

from dataclasses import dataclass, replace

from backend.layer import Grid, Target, fit_grid
from backend.tensor import ceil_div


@dataclass(frozen=True)
class Tile:
    pixels: int  # output pixels that one invocation keeps in registers
    slices: int  # and slices of four output channels for each
    split: int = 1  # invocations that share the sum over input slices


@dataclass(frozen=True)
class Work:
    """A convolution as a matrix product."""

    pixels: int
    slices: int
    depth: int  # input slices
    taps: int


def choose_tile(work: Work, group: int, target: Target) -> Tile:
    if target.is_cpu:
        return Tile(2 if work.pixels > 8 else 1, min(4, work.slices))
    for pixels, slices in ((4, 2), (2, 2), (2, 1), (1, 1)):
        items = ceil_div(work.pixels, pixels) * ceil_div(work.slices, slices)
        split = 1
        while (
            items * split * 2 <= target.busy_lanes
            and group % (split * 2) == 0
            and split * 2 <= work.depth
            and split * 4 <= work.depth * work.taps
        ):
            split *= 2
        if items * split * 4 >= target.busy_lanes and pixels <= work.pixels:
            break
    return Tile(pixels, slices, split)


def tile_grid(work: Work, tile: Tile, group: int, target: Target) -> Grid:
    columns, rows = ceil_div(work.pixels, tile.pixels), ceil_div(work.slices, tile.slices)
    return replace(fit_grid(columns, rows, target, group // tile.split), split=tile.split)
