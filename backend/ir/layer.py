"""A layer: one use of one kernel. Ops are lowered to layers, and layers become dispatches."""

from dataclasses import dataclass, field

import numpy as np

from backend.ir.tensor import Tensor, ceil_div
from backend.recipe import Recipe

# The group size of kernels other than convolutions. Every Vulkan GPU allows it.
DEFAULT_GROUP = 64


@dataclass(frozen=True)
class Grid:
    """How invocations cover `columns` by `rows` work items; see shaders/grid.glsl."""

    columns: int
    rows: int
    lanes: int  # columns in a group
    blocks: int  # rows in a group
    split: int = 1  # invocations that share one item's reduction

    @property
    def groups(self) -> tuple[int, int]:
        return ceil_div(self.columns, self.lanes), ceil_div(self.rows, self.blocks)


def fit_grid(columns: int, rows: int, recipe: Recipe, size: int = DEFAULT_GROUP) -> Grid:
    """A grid with groups of `size`, as wide as they can be without leaving many lanes idle."""
    lanes = size
    # A software driver skips idle lanes, and is fast only if a whole group shares one row.
    while not recipe.for_software_driver and lanes % 2 == 0 and -columns % lanes > columns // 3:
        lanes //= 2
    return Grid(columns, rows, lanes, size // lanes)


@dataclass(frozen=True)
class Layer:
    kernel: str  # the stem of a file in shaders/
    grid: Grid
    # Bound as src, other and third.
    inputs: tuple[Tensor, ...]
    # The last layer of an output writes no tensor, and the first of an input reads none.
    output: Tensor | None
    defines: dict[str, int] = field(default_factory=dict)
    constants: tuple[int, ...] = ()  # specialization constants, after the grid's three
    parameters: tuple[int | float, ...] = ()  # the kernel's own fields of the Meta block
    # In C order. Floats are stored at the layer's precision, and words as they are.
    weights: np.ndarray | None = None
    flops: int = 0
    loops: int = 0  # the turns of the loops for one work item, which a split shares out
    integer: bool = False  # it computes on 32-bit integers
    windowed: bool = False  # it finds src's pixels by row and column
