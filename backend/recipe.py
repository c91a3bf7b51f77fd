"""All that decides the plan for a model. `bench --help` imports this, so it loads no numpy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backend.gpu import FLOAT16, INTEGER_DOT, ROBUST_ACCESS, Gpu

FLOAT_PRECISIONS = ("fp32", "highp", "mediump", "lowp", "f16")  # the safest first
INT8 = "int8"  # integer layers compute in integers, and the others in fp32
PRECISIONS = (*FLOAT_PRECISIONS, INT8)
RELAXED = ("mediump", "lowp")  # the driver chooses between half and single arithmetic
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
class NodeSettings:
    """What one node has in place of its recipe's. None keeps the recipe's."""

    precision: str | None = None  # of its arithmetic, its weights and its output
    storage: str | None = None  # of its output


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
    precise: frozenset[str] = frozenset()  # nodes whose own precision is fp32
    shaders: Path | None = None  # a folder of files that replace built-in kernels
    lanes: int | None = None  # invocations that keep the GPU busy, if the profile says
    # Four switches that trade speed for safety on a faulty driver.
    reuse_memory: bool = True
    fuse: bool = True
    full_barriers: bool = False
    single_uploads: bool = False
    choices: Mapping[str, Choice] = field(default_factory=dict, hash=False)  # by tuning key
    inline_weights: bool = False  # in the plan and in no file, for a plan that is soon dropped
    # By the name of a node, or of an input of the model.
    by_node: Mapping[str, NodeSettings] = field(default_factory=dict, hash=False)

    def own_settings(self, nodes: Sequence[str]) -> list[NodeSettings]:
        """Of those nodes that have any, in order."""
        own = [self.by_node[node] for node in nodes if node in self.by_node]
        return own if self.precise.isdisjoint(nodes) else [*own, NodeSettings("fp32")]

    def precision_of(self, nodes: Sequence[str]) -> str:
        """Of a layer that computes these nodes: the safest that any of them asks for."""
        asked = (own.precision for own in self.own_settings(nodes) if own.precision)
        return min(asked, key=PRECISIONS.index, default=self.precision)

    def storage_of(self, nodes: Sequence[str]) -> str:
        """Of a layer's output: that of the last of its nodes to ask for one."""
        asked = (own.storage for own in reversed(self.own_settings(nodes)) if own.storage)
        return next(asked, self.storage)

    @property
    def textures_only(self) -> bool:
        return {self.storage, *(own.storage for own in self.by_node.values())} <= {"texture", None}

    @property
    def features(self) -> tuple[str, ...]:
        """The optional device features that its plans need."""
        precisions = {self.precision, *(own.precision for own in self.by_node.values())}
        half = "f16" in precisions or (self.emulated and not precisions.isdisjoint(RELAXED))
        dot = self.precision == INT8 and INTEGER_DOT in self.gpu.features
        return (ROBUST_ACCESS,) * self.robust + (FLOAT16,) * half + (INTEGER_DOT,) * dot

    @property
    def half_storage(self) -> bool:
        return self.precision not in ("fp32", INT8)

    @property
    def relaxed(self) -> bool:
        return self.precision in RELAXED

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
