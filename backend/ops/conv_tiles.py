"""How a convolution's work is divided among invocations."""

from dataclasses import dataclass, replace

from backend.layer import Grid, Target, fit_grid
from backend.tensor import ceil_div

# Past these, adding up the parts and reading weights for few pixels cost more than a split gains.
MOST_SPLIT = 32
LEAST_LANES = 4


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
    """The largest tile that still fills the GPU, and else a split of the sum that does."""
    if target.is_cpu:
        # One SIMD vector is eight invocations. Each input that it gathers is dear.
        return Tile(min(4, ceil_div(work.pixels, 16)), min(4, work.slices))
    slices = min(2, work.slices) if work.pixels > 1 else 1
    if ceil_div(work.pixels, 4) * ceil_div(work.slices, slices) >= target.busy_lanes:
        return Tile(4, slices)
    pixels = min(2, work.pixels)
    items = ceil_div(work.pixels, pixels) * ceil_div(work.slices, slices)
    # The parts of a split sum meet in shared memory, a vec4 for each output of each invocation.
    fits = 16 * pixels * slices * group <= target.gpu.limits.shared_memory
    most = min(work.depth, MOST_SPLIT, group // min(work.pixels, LEAST_LANES)) if fits else 1
    split = 1
    while 2 * split <= most and group % (2 * split) == 0 and items * split * 2 <= target.busy_lanes:
        split *= 2
    return Tile(pixels, slices, split)


def tile_grid(work: Work, tile: Tile, group: int, target: Target) -> Grid:
    columns, rows = ceil_div(work.pixels, tile.pixels), ceil_div(work.slices, tile.slices)
    return replace(fit_grid(columns, rows, target, group // tile.split), split=tile.split)
