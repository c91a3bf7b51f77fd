"""From the axes that were asked for, and a profile, to the variants to build."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from backend.gpu import Gpu
from backend.planner import Target
from backend.variant import Variant
from device_profiles import Profile
from harness.options import Axes

DEFAULT_PRECISIONS = ("fp32", "highp", "mediump")


def expand(axes: Axes, profile: Profile, gpu: Gpu) -> list[Variant]:
    """Every combination, once. Tiling cannot matter to buffers, so it does not multiply them."""
    robust_by_default = profile.robust == "on" or (
        profile.robust == "if-supported" and gpu.robust_buffer_access
    )
    combinations = product(
        axes.precision or (*DEFAULT_PRECISIONS, profile.precision),
        axes.storage or (profile.storage,),
        axes.workgroup or (profile.workgroup,),
        axes.tiling or (profile.tiling,),
        [value == "on" for value in axes.robust] or [robust_by_default],
    )
    variants = (
        Variant(precision, storage, workgroup, tiling if storage == "texture" else "n/a", robust)
        for precision, storage, workgroup, tiling, robust in combinations
    )
    return [
        replace(variant, emulated=axes.emulate_mediump and variant.relaxed)
        for variant in dict.fromkeys(variants)
    ]


def target_for(profile: Profile, gpu: Gpu) -> Target:
    return Target(gpu, reuse_memory=profile.reuse_memory, lanes=profile.lanes)


def axis_values(variant: Variant) -> dict[str, str | int]:
    """The five axes, as results and options spell them."""
    return {
        "precision": variant.precision,
        "storage": variant.storage,
        "workgroup": variant.workgroup,
        "tiling": variant.tiling,
        "robust": "on" if variant.robust else "off",
    }


def file_name(variant: Variant) -> str:
    """Such as `mediump-texture-wg32-optimal-robust`. No two variants share one."""
    parts: Sequence[str] = (
        variant.precision,
        "emulated" if variant.emulated else "",
        variant.storage,
        f"wg{variant.workgroup}",
        variant.tiling if variant.storage == "texture" else "",
        "robust" if variant.robust else "",
    )
    return "-".join(filter(None, parts))
