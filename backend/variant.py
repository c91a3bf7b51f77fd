"""One way of building a model for a GPU."""

from dataclasses import dataclass
from pathlib import Path

PRECISIONS = ("fp32", "highp", "mediump", "lowp", "f16")
STORAGES = ("buffer", "texture")
TILINGS = ("optimal", "linear")


@dataclass(frozen=True)
class Variant:
    precision: str = "fp32"
    storage: str = "buffer"
    workgroup: int = 64  # invocations in a convolution's group
    tiling: str = "n/a"  # one of TILINGS with textures
    robust: bool = False  # robustBufferAccess
    emulated: bool = False  # RelaxedPrecision is lowered to real half arithmetic
    precise: frozenset[str] = frozenset()  # nodes that compute and store in fp32 all the same
    shaders: Path | None = None  # a folder of files that replace built-in kernels

    @property
    def half_storage(self) -> bool:
        return self.precision != "fp32"

    @property
    def relaxed(self) -> bool:
        return self.precision in ("mediump", "lowp")
