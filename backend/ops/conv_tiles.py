"""How a convolution's work is divided among invocations."""

from dataclasses import dataclass, replace
from itertools import product
from math import log2

from backend.choice import Choice
from backend.layer import Grid, Target, fit_grid
from backend.tensor import ceil_div

# Past these, adding up the parts and reading weights for few pixels cost more than a split gains.
MOST_SPLIT = 32
LEAST_LANES = 4
TILES = ((2, 2), (4, 2), (4, 1), (4, 4), (2, 1), (2, 4), (8, 2), (1, 1), (1, 4), (8, 4))


@dataclass(frozen=True)
class Work:
    """A convolution as a matrix product."""

    algorithm: str
    pixels: int
    slices: int
    depth: int  # input slices

    def items(self, pixels: int, slices: int) -> int:
        return ceil_div(self.pixels, pixels) * ceil_div(self.slices, slices)


def default_tile(work: Work, group: int, target: Target) -> Choice:
    """The largest tile that still fills the GPU, and else a split of the sum that does."""
    if (
        target.is_cpu
    ):  # one SIMD vector is eight invocations, and each input that it gathers is dear
        pixels = min(4, ceil_div(work.pixels, 16))
        return Choice(work.algorithm, pixels, min(4, work.slices), 1, group)
    slices = min(2, work.slices) if work.pixels > 1 else 1
    pixels = 4 if work.items(4, slices) >= target.busy_lanes else min(2, work.pixels)
    return Choice(
        work.algorithm, pixels, slices, _split(work, pixels, slices, group, target), group
    )


def other_tiles(work: Work, groups: list[int], target: Target) -> list[Choice]:
    """Every tile at its own best split and those beside it, the nearest to the default first."""
    default, found = default_tile(work, groups[0], target), {}
    for (pixels, slices), group, factor in product(TILES, groups, (1, 2, 0.5)):
        split = int(_split(work, pixels, slices, group, target) * factor)
        if (
            pixels <= work.pixels
            and slices <= work.slices
            and _can_split(work, pixels, slices, split, group, target)
        ):
            ratios = (pixels / default.pixels, slices / default.slices, factor, group / groups[0])
            distance = sum(abs(log2(ratio)) for ratio in ratios)
            found[Choice(work.algorithm, pixels, slices, split, group)] = distance
    return sorted(found, key=found.__getitem__)


def tile_grid(work: Work, choice: Choice, target: Target) -> Grid:
    columns, rows = ceil_div(work.pixels, choice.pixels), ceil_div(work.slices, choice.slices)
    grid = fit_grid(columns, rows, target, choice.workgroup // choice.split)
    return replace(grid, split=choice.split)


def _split(work: Work, pixels: int, slices: int, group: int, target: Target) -> int:
    split = 1
    while 2 * split * work.items(pixels, slices) <= target.busy_lanes and _can_split(
        work, pixels, slices, 2 * split, group, target
    ):
        split *= 2
    return split


def _can_split(
    work: Work, pixels: int, slices: int, split: int, group: int, target: Target
) -> bool:
    most = min(work.depth, MOST_SPLIT, group // min(work.pixels, LEAST_LANES))
    # The parts meet in shared memory, a vec4 for each output of each invocation.
    fits = 16 * pixels * slices * group <= target.gpu.limits.shared_memory
    return split == 1 or (1 < split <= most and fits and group % split == 0)
