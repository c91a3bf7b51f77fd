"""From the axes that were asked for, and a profile, to the variants to build."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from backend.errors import InputError
from backend.gpu import ROBUST_ACCESS, Gpu
from backend.recipe import INT8, Recipe
from device_profiles import Profile
from harness.request.options import Axes
from harness.request.values import BUILTIN
from harness.support.files import name_part

DEFAULT_PRECISIONS = ("fp32", "highp", "mediump")


def expand(axes: Axes, profile: Profile, gpu: Gpu, integer: bool = False) -> list[Recipe]:
    """Every combination, once. Tiling cannot matter to buffers, so it does not multiply them.

    `integer` says that the model has integer layers, which makes int8 one of the defaults.
    """
    robust_by_default = profile.robust == "on" or (
        profile.robust == "if-supported" and ROBUST_ACCESS in gpu.features
    )
    combinations = product(
        axes.precision or (*DEFAULT_PRECISIONS, profile.precision, *[INT8] * integer),
        axes.storage or (profile.storage,),
        axes.workgroup or (profile.workgroup,),
        axes.tiling or (profile.tiling,),
        [value == "on" for value in axes.robust] or [robust_by_default],
    )
    base = Recipe(
        gpu,
        reuse_memory=profile.reuse_memory,
        lanes=profile.lanes,
        fuse=profile.fuse,
        full_barriers=profile.full_barriers,
        single_uploads=profile.single_uploads,
    )
    variants = (
        replace(
            base,
            precision=precision,
            storage=storage,
            workgroup=workgroup,
            tiling=tiling if storage == "texture" else "n/a",
            robust=robust,
        )
        for precision, storage, workgroup, tiling, robust in combinations
    )
    precise = frozenset(axes.precise or profile.precise or ())
    return [
        replace(
            variant,
            emulated=axes.emulate_mediump and variant.relaxed,
            precise=precise if variant.precision != "fp32" else frozenset(),
            shaders=folder,
        )
        for variant, folder in product(dict.fromkeys(variants), axes.shaders)
    ]


def with_storage(variant: Recipe, storage: str, profile: Profile) -> Recipe:
    tiling = profile.tiling if storage == "texture" else "n/a"
    return replace(variant, storage=storage, tiling=tiling)


def axis_values(variant: Recipe) -> dict[str, str | int]:
    """The five axes, as results and options spell them."""
    return {
        "precision": variant.precision,
        "storage": variant.storage,
        "workgroup": variant.workgroup,
        "tiling": variant.tiling,
        "robust": "on" if variant.robust else "off",
    }


def shaders_name(folder: Path | None, axes: Axes) -> str:
    """The folder's own name, after as many of its parents' as it takes to tell it from the rest."""
    if folder is None:
        return BUILTIN
    own = folder.resolve().parts
    others = [other.resolve().parts for other in axes.shaders if other and other != folder]
    for length in range(1, len(own) + 1):
        name, *taken = (name_part("-".join(parts[-length:])) for parts in (own, *others))
        if name.lower() not in (BUILTIN, *map(str.lower, taken)):
            return name
    raise InputError(f"--shaders: {folder} has nearly the same name as another. Rename one.")


def file_name(variant: Recipe, axes: Axes | None = None) -> str:
    """Such as `mediump-texture-wg32-optimal-robust`. No two variants share one."""
    parts: Sequence[str] = (
        variant.precision,
        "emulated" if variant.emulated else "",
        "mixed" if variant.precise else "",
        variant.storage,
        f"wg{variant.workgroup}",
        variant.tiling if variant.storage == "texture" else "",
        "robust" if variant.robust else "",
        shaders_name(variant.shaders, axes or Axes()) if variant.shaders else "",
    )
    return "-".join(filter(None, parts))
