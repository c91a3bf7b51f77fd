"""A layer: one use of one kernel. Ops are lowered to layers, and layers become dispatches."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from backend.gpu import Gpu
from backend.ir.choice import Choice
from backend.ir.tensor import Tensor, ceil_div

# Invocations that keep each kind of GPU busy, where the profile does not say.
LANES_BY_KIND = {"discrete": 131072, "cpu": 64}
PHONE_LANES = 8192
# The group size of kernels other than convolutions. Every Vulkan GPU allows it.
DEFAULT_GROUP = 64


@dataclass(frozen=True)
class Target:
    """The GPU that a plan is made for, and the profile's settings that are not variant axes."""

    gpu: Gpu
    reuse_memory: bool = True
    lanes: int | None = None
    # Switches that trade speed for safety on a faulty driver, as reuse_memory does.
    fuse: bool = True
    full_barriers: bool = False
    single_uploads: bool = False
    choices: Mapping[str, Choice] = field(default_factory=dict, hash=False)  # by tuning key
    inline_weights: bool = False  # in the plan and in no file, for a plan that is soon dropped

    @property
    def busy_lanes(self) -> int:
        return self.lanes or LANES_BY_KIND.get(self.gpu.kind, PHONE_LANES)

    @property
    def is_cpu(self) -> bool:
        """Whether to shape work for a software driver. A rehearsal keeps the phone's shapes."""
        return self.gpu.kind == "cpu" and self.lanes is None

    @property
    def is_card(self) -> bool:
        """Whether to shape work for a graphics card, with many more registers than a phone."""
        return self.gpu.kind == "discrete" and self.lanes is None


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


def fit_grid(columns: int, rows: int, target: Target, size: int = DEFAULT_GROUP) -> Grid:
    """A grid with groups of `size`, as wide as they can be without leaving many lanes idle."""
    lanes = size
    # A software driver skips idle lanes, and is fast only if a whole group shares one row.
    while not target.is_cpu and lanes % 2 == 0 and -columns % lanes > columns // 3:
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
    weights: np.ndarray | None = None  # stored at the variant's precision, in C order
    flops: int = 0
    loops: int = 0  # the turns of the loops for one work item, which a split shares out
    integer: bool = False  # it computes on 32-bit integers
    windowed: bool = False  # it finds src's pixels by row and column
