"""How a matrix product is divided among invocations; see shaders/tile.glsl."""

from dataclasses import dataclass, replace
from itertools import product
from math import log2

from backend.ir.layer import Grid, fit_grid
from backend.ir.tensor import ceil_div
from backend.recipe import Choice, Recipe

# Past these, adding up the parts and reading weights for few pixels cost more than a split gains.
MOST_SPLIT = 32
LEAST_LANES = 4
MOST_SLICES = 8
LARGEST_TILE = 8, 4
LEAST_DEEP_STEPS = 16  # input slices that each part must sum to pay for adding up such tiles
SUMS_AT_ONCE = 8  # AT_ONCE in shaders/tile.glsl
TILES = [*product((1, 2, 4, 8), (1, 2, 4)), (1, 6), (2, 6), (1, 8), (2, 8)]  # pixels and slices


@dataclass(frozen=True)
class Work:
    algorithm: str
    pixels: int
    slices: int
    depth: int  # input slices
    matrices: int = 1
    taps: int = 1

    def columns(self, pixels: int) -> int:
        return self.matrices * ceil_div(self.pixels, pixels)

    def items(self, pixels: int, slices: int) -> int:
        return self.columns(pixels) * ceil_div(self.slices, slices)


def default_tile(work: Work, group: int, recipe: Recipe) -> Choice:
    """The largest tile that still fills the GPU, and else a split of the sum that does."""
    # A CPU's SIMD vector is eight invocations, and gathering their inputs is slow.
    if recipe.for_software_driver:
        pixels = min(4, ceil_div(work.pixels, 8))
        return Choice(work.algorithm, pixels, min(4, work.slices), 1, group)
    if recipe.for_graphics_card and (choice := _deep_tile(work, group, recipe)):
        return choice
    slices = min(2, work.slices) if work.pixels > 1 else 1
    for pixels, share in ((4, 1), (2, 2)):
        if share * work.items(pixels, slices) >= recipe.busy_lanes:
            return Choice(work.algorithm, min(pixels, work.pixels), slices, 1, group)
    # The layer is too small to fill the GPU, so memory limits it. A second slice pays only where
    # the sum is long, as it is over a window.
    pixels, slices = min(2, work.pixels), slices if work.taps > 1 and work.depth > 1 else 1
    return _with_split(work, pixels, slices, group, recipe)


def wide_tile(work: Work, group: int, recipe: Recipe) -> Choice:
    """Many slices for each pixel, for inputs that cost much to make."""
    slices = ceil_div(work.slices, ceil_div(work.slices, MOST_SLICES))
    return _with_split(work, 1, slices, group, recipe)


def other_tiles(work: Work, groups: list[int], recipe: Recipe) -> list[Choice]:
    """Every tile at its own best split and those beside it, the nearest to the default first."""
    default, found = default_tile(work, groups[0], recipe), {}
    for (pixels, slices), group, factor in product(TILES, groups, (1, 2, 0.5)):
        split = int(_with_split(work, pixels, slices, group, recipe).split * factor)
        if (
            pixels <= work.pixels
            and slices <= work.slices
            and _can_split(work, pixels, slices, split, group, recipe)
        ):
            ratios = (pixels / default.pixels, slices / default.slices, factor, group / groups[0])
            distance = sum(abs(log2(ratio)) for ratio in ratios)
            found[Choice(work.algorithm, pixels, slices, split, group)] = distance
    return sorted(found, key=found.__getitem__)


def tile_grid(work: Work, choice: Choice, recipe: Recipe) -> Grid:
    columns, rows = work.columns(choice.pixels), ceil_div(work.slices, choice.slices)
    grid = fit_grid(columns, rows, recipe, choice.workgroup // choice.split)
    return replace(grid, split=choice.split)


def tile_defines(choice: Choice) -> dict[str, int]:
    return {"PIXELS": choice.pixels, "SLICES": choice.slices, "SHARED": int(choice.split > 1)}


def _deep_tile(work: Work, group: int, recipe: Recipe) -> Choice | None:
    """The largest tile, if the sums are long enough to fill the GPU with it by splitting them.

    It takes so many registers that a quarter of the usual lanes fill the GPU.
    """
    (pixels, slices), lanes = LARGEST_TILE, recipe.busy_lanes // 4
    items = work.items(pixels, slices)
    for split in (4, 8, 16, 32):
        if 4 * split * items >= 3 * lanes:
            pays = work.depth * work.taps >= LEAST_DEEP_STEPS * split
            fits = work.pixels >= pixels and work.slices >= slices
            if pays and fits and _can_split(work, pixels, slices, split, group, recipe):
                return Choice(work.algorithm, pixels, slices, split, group)
            break
    return None


def _with_split(work: Work, pixels: int, slices: int, group: int, recipe: Recipe) -> Choice:
    """Splits the sum until the GPU is full, or half full if several slices must be added up."""
    lanes, split = recipe.busy_lanes // min(2, slices), 1
    while 2 * split * work.items(pixels, slices) <= lanes and _can_split(
        work, pixels, slices, 2 * split, group, recipe
    ):
        split *= 2
    return Choice(work.algorithm, pixels, slices, split, group)


def _can_split(
    work: Work, pixels: int, slices: int, split: int, group: int, recipe: Recipe
) -> bool:
    most = min(work.depth, MOST_SPLIT, group // min(work.pixels, LEAST_LANES))
    # The parts meet in shared memory, a vec4 for each output of each invocation.
    fits = 16 * min(pixels * slices, SUMS_AT_ONCE) * group <= recipe.gpu.limits.shared_memory
    return split == 1 or (1 < split <= most and fits and group % split == 0)
