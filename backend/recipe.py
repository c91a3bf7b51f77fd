"""All that decides the plan for a model. `bench --help` imports this, so it loads no numpy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from backend.gpu import Gpu

PRECISIONS = ("fp32", "highp", "mediump", "lowp", "f16")
STORAGES = ("buffer", "texture")
TILINGS = ("optimal", "linear")

# Invocations that keep each kind of GPU busy, where the profile does not say.
LANES_BY_KIND = {"discrete": 131072, "cpu": 64}
PHONE_LANES = 8192


@dataclass(frozen=True)
class Choice:
    """How a tunable layer is computed."""

    algorithm: str  # direct, winograd, depthwise, fused or matmul
    pixels: int  # output pixels that one invocation keeps in registers
    slices: int  # and slices of four output channels for each
    split: int  # invocations that share one sum
    workgroup: int


@dataclass(frozen=True)
class Recipe:
    """One way of building a model for one GPU. Users know it as a variant."""

    gpu: Gpu  # in a rehearsal, the host's under the profile's limits
    precision: str = "fp32"
    storage: str = "buffer"
    workgroup: int = 64  # invocations in a convolution's group
    tiling: str = "n/a"  # one of TILINGS with textures
    robust: bool = False  # robustBufferAccess
    emulated: bool = False  # RelaxedPrecision is lowered to real half arithmetic
    precise: frozenset[str] = frozenset()  # nodes that compute and store in fp32 all the same
    shaders: Path | None = None  # a folder of files that replace built-in kernels
    lanes: int | None = None  # invocations that keep the GPU busy, if the profile says
    # Four switches that trade speed for safety on a faulty driver.
    reuse_memory: bool = True
    fuse: bool = True
    full_barriers: bool = False
    single_uploads: bool = False
    choices: Mapping[str, Choice] = field(default_factory=dict, hash=False)  # by tuning key
    inline_weights: bool = False  # in the plan and in no file, for a plan that is soon dropped

    @property
    def half_storage(self) -> bool:
        return self.precision != "fp32"

    @property
    def relaxed(self) -> bool:
        return self.precision in ("mediump", "lowp")

    @property
    def busy_lanes(self) -> int:
        return self.lanes or LANES_BY_KIND.get(self.gpu.kind, PHONE_LANES)

    @property
    def for_software_driver(self) -> bool:
        """Whether to shape work for a driver that runs on the CPU. Not so in a rehearsal."""
        return self.gpu.kind == "cpu" and self.lanes is None

    @property
    def for_graphics_card(self) -> bool:
        """Whether to shape work for a graphics card, with many more registers than a phone."""
        return self.gpu.kind == "discrete" and self.lanes is None
