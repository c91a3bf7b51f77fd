"""The contents of a profile, and what it matches."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

Positive = Annotated[int, Field(gt=0)]
Setting = Literal[
    "precision",
    "storage",
    "workgroup",
    "tiling",
    "robust",
    "reuse_memory",
    "fuse",
    "full_barriers",
    "single_uploads",
    "precise",
    "lanes",
    "processes",
]
SETTINGS: tuple[Setting, ...] = get_args(Setting)
Limit = Literal[
    "workgroup_invocations",
    "workgroup_count",
    "shared_memory",
    "push_constants",
    "uniform_alignment",
    "storage_alignment",
    "storage_range",
    "storage_bindings",
    "image_2d",
]


def _any_fits(patterns: Iterable[str], text: str) -> bool:
    return any(fnmatchcase(text.casefold(), pattern.casefold()) for pattern in patterns)


class StrictTable(BaseModel):
    # A misspelt key that was ignored would measure something other than what was asked for.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class PhoneMatch(StrictTable):
    codenames: list[str] = []  # ro.product.device
    models: list[str] = []  # ro.product.model
    socs: list[str] = []  # ro.soc.model, for a model that is sold with two GPUs


class GpuMatch(StrictTable):
    vendor_id: int | None = None
    names: list[str] = ["*"]
    float16: bool = True
    integer_dot: bool = True


class Profile(StrictTable):
    name: str
    lineage: tuple[str, ...]  # its own name, then those of the profiles that it inherits from
    source: str  # what another file would write after `inherits`
    description: str = ""
    precision: Literal["highp", "mediump", "lowp", "f16", "fp32", "int8"]
    storage: Literal["buffer", "texture"]
    workgroup: Positive
    tiling: Literal["optimal", "linear"]
    robust: Literal["on", "off", "if-supported"]
    reuse_memory: bool
    fuse: bool
    full_barriers: bool
    single_uploads: bool
    precise: list[str] | None = None  # nodes that stay in fp32, in any model that has them
    lanes: Positive | None = None
    processes: Positive | None = None  # the most runner processes, each of which loads everything
    pinned: list[Literal["storage", "workgroup"]] = []  # right results need them: no tuning
    reasons: dict[Setting, str] = {}
    phone: PhoneMatch = PhoneMatch()
    gpu: GpuMatch = GpuMatch()
    limits_source: str = ""
    limits: dict[Limit, Positive] = {}

    @field_validator("limits")
    @classmethod
    def _alignments_are_powers_of_two(cls, limits: dict[Limit, int]) -> dict[Limit, int]:
        for name, value in limits.items():
            if name.endswith("alignment") and value.bit_count() != 1:
                raise ValueError(f"{name} must be a power of two, not {value}")
        return limits

    @property
    def names_a_phone(self) -> bool:
        return bool(self.phone.codenames or self.phone.models)

    def matches_gpu(self, vendor_id: int, name: str) -> bool:
        return self.gpu.vendor_id in (None, vendor_id) and _any_fits(self.gpu.names, name)

    def matches_phone(self, properties: Mapping[str, str]) -> bool:
        """Whether a phone with these Android system properties is one of this profile's."""
        if _any_fits(self.phone.codenames, properties.get("ro.product.device", "")):
            return True
        return _any_fits(self.phone.models, properties.get("ro.product.model", "")) and _any_fits(
            self.phone.socs or ["*"], properties.get("ro.soc.model", "")
        )
