"""Looks for the smallest change that makes a wrong result right."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import tomlkit

from backend.gpu import ROBUST_ACCESS
from backend.ir.layer import DEFAULT_GROUP
from backend.recipe import Recipe
from device_profiles import Profile
from harness.layers.stages import Stage

WORKGROUPS = (DEFAULT_GROUP, 32, 128)
# Whether a recipe gives the right result. Asking again costs no load.
Works = Callable[[Recipe], bool]


@dataclass(frozen=True)
class Change:
    words: str
    setting: str  # a field of Recipe, and a key of profiles
    value: Any


UNTUNED = Change("use no tuning", "choices", {})


def changed(recipe: Recipe, changes: Iterable[Change]) -> Recipe:
    for change in changes:
        value = recipe.precise | change.value if change.setting == "precise" else change.value
        # A tuning holds only for the settings that it was made for.
        recipe = replace(replace(recipe, choices={}), **{change.setting: value})
    tiling = "optimal" if recipe.tiling == "n/a" else recipe.tiling
    return replace(
        recipe,
        tiling=tiling if recipe.storage == "texture" else "n/a",
        precise=recipe.precise if recipe.precision != "fp32" else frozenset(),
        emulated=recipe.emulated and recipe.relaxed,
    )


def keep_precise(stages: Sequence[Stage], words: str = "") -> Change:
    nodes = frozenset(node for stage in stages for node in stage.names)
    layers = f"{len(stages)} layer{'s' * (len(stages) != 1)}"
    return Change(f"keep {words or layers} in fp32", "precise", nodes)


def find_workaround(
    recipe: Recipe, culprit: Stage | None, stages: Sequence[Stage], works: Works
) -> list[Change] | None:
    """Changes pile up from the smallest, so bisection finds the first that completes a cure.

    That one is then tried alone. If it needs help, the same search finds the help.
    """
    ladder, long_shots = _candidates(recipe, culprit, stages)
    chosen: list[Change] = []
    while True:
        piles = [changed(recipe, [*ladder[: n + 1], *chosen]) for n in range(len(ladder))]
        last = bisect_left(piles, True, key=works)
        if last == len(ladder):
            return next(([shot] for shot in long_shots if works(changed(recipe, [shot]))), None)
        ladder, chosen = ladder[:last], [ladder[last], *chosen]
        if works(changed(recipe, chosen)):
            return chosen


def _candidates(
    recipe: Recipe, culprit: Stage | None, stages: Sequence[Stage]
) -> tuple[list[Change], list[Change]]:
    """Changes from the smallest to the largest, and those that are tried only alone."""
    groups = [
        Change(f"use workgroups of {size}", "workgroup", size)
        for size in WORKGROUPS
        if size != recipe.workgroup
    ]
    storage = "buffer" if recipe.storage == "texture" else "texture"
    robust = "off" if recipe.robust else "on"
    alike = [s for s in stages if culprit and s.kernel == culprit.kernel and s.nodes]
    ladder = [
        UNTUNED,
        Change("upload one buffer a submit", "single_uploads", True),
        Change("use optimal tiling", "tiling", "optimal"),
        Change("put a barrier before every dispatch", "full_barriers", True),
        Change(f"turn robustBufferAccess {robust}", "robust", not recipe.robust),
        groups[0],
        Change("reuse no memory", "reuse_memory", False),
        keep_precise([culprit] if culprit else [], "this layer"),
        Change("fuse no layers", "fuse", False),
        Change(f"keep activations in {storage}s", "storage", storage),
        Change("use highp", "precision", "fp32" if recipe.precision == "fp32" else "highp"),
        keep_precise(alike if len(alike) > 1 else [], f"all {len(alike)} layers of its kernel"),
        Change("use fp32", "precision", "fp32"),
    ]
    if ROBUST_ACCESS not in recipe.gpu.features:
        ladder = [change for change in ladder if change.setting != "robust"]
    long_shots = [*groups[1:], Change("use linear tiling", "tiling", "linear")]

    def useful(changes: list[Change]) -> list[Change]:
        return [change for change in changes if changed(recipe, [change]) != recipe]

    return useful(ladder), useful(long_shots)


def profile_lines(cured: Recipe, changes: Sequence[Change]) -> dict[str, Any]:
    values = asdict(cured)
    values["robust"] = "on" if cured.robust else "off"
    values["precise"] = sorted(cured.precise)
    return {change.setting: values[change.setting] for change in changes if change != UNTUNED}


def profile_text(parent: Profile, lines: dict[str, Any], reason: str) -> str:
    reasons = dict.fromkeys(lines, reason)
    if pinned := lines.keys() & {"storage", "workgroup"}:  # or a tuning could undo the cure
        lines = {**lines, "pinned": sorted({*pinned, *parent.pinned})}
    return tomlkit.dumps({"inherits": parent.source, **lines, "reasons": reasons})
