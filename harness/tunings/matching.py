"""Which tunings a run uses.

A model's variants are all tuned or none is, and they all change their storage or none does.
Otherwise a comparison of two of them would be of the tuning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backend.errors import UnsupportedError
from backend.planning.planner import check_recipe
from backend.recipe import STORAGES, Recipe
from harness.request.variants import with_storage
from harness.session.session import Session
from harness.tunings.files import Key, Tuning, Tunings
from harness.tunings.space import is_fixed, space_for
from harness.workloads import Workload

FIELDS = {"gpu": "GPU", "shaders": "shader hash", "layers": "layer shapes"}


@dataclass(frozen=True)
class Tuned:
    variant: Recipe
    tuning: Tuning | None = None
    file: Path | None = None
    note: str = ""  # for the user: what the tuning did, or why none was used

    def columns(self) -> dict[str, str]:
        return {"tuning": self.tuning.id if self.tuning else "", "tuning_note": self.note}


class _NoTuningError(Exception):
    """Says why a variant has none. It is empty if nobody has tuned this model."""


def apply_tunings(
    tunings: Tunings, session: Session, workload: Workload, variants: Sequence[Recipe]
) -> list[Tuned]:
    """One for each variant, in order."""
    if not (tunings or tunings.newer):
        return list(map(Tuned, variants))
    if moved := _in_other_storage(tunings, session, workload, variants):
        return moved
    try:
        found = [_match(tunings, session, workload, variant) for variant in variants]
    except _NoTuningError as error:
        note = str(error) and f"No variant is tuned: {error}. Run `bench tune` with these options."
        if newer := ", ".join(path.name for path in tunings.newer):
            note = f"{note or 'No variant is tuned.'} Only a newer vkbench can read {newer}."
        return [Tuned(variant, note=note) for variant in variants]
    kept = (
        "" if any(one.variant.choices for one in found) else ", where no kernel beat the defaults"
    )
    return [replace(one, note=f"Tuned for this GPU and driver{kept}.") for one in found]


def _in_other_storage(
    tunings: Tunings, session: Session, workload: Workload, variants: Sequence[Recipe]
) -> list[Tuned]:
    """Empty unless every variant was confirmed to be faster there."""
    if is_fixed(session, "storage") or session.options.axes.tiling:  # a tiling asks for textures
        return []
    usual = session.profile.storage
    (other,) = set(STORAGES) - {usual}
    moved = [with_storage(variant, other, session.profile) for variant in variants]
    try:
        found = [_match(tunings, session, workload, variant) for variant in moved]
    except _NoTuningError:
        return []
    if {one.tuning.instead_of for one in found if one.tuning} != {usual}:
        return []
    note = f"Tuned for this GPU and driver, with {other}s in place of the profile's {usual}s."
    return [replace(one, note=note) for one in found]


def _match(tunings: Tunings, session: Session, workload: Workload, variant: Recipe) -> Tuned:
    try:
        check_recipe(variant)
    except UnsupportedError:
        return Tuned(variant)  # it will not run, so it is compared with nothing
    space = space_for(session, workload.model, variant)
    name = f"{variant.precision} {variant.storage}"
    for path, tuning in tunings.items():
        if tuning.key == space.key:
            if not space.offers(tuning.choices):
                raise _NoTuningError(f"the tuning of {name} has a choice that is not on offer")
            return Tuned(replace(variant, choices=space.choices(tuning.choices)), tuning, path)
    keys = ((one.key, one.model) for one in tunings.values())
    related = [k for k, model in keys if k.layers == space.key.layers or model == workload.name]
    if not related:
        raise _NoTuningError
    nearest = min((_differences(space.key, other) for other in related), key=len)
    raise _NoTuningError(f"the nearest tuning to {name} differs in its {' and '.join(nearest)}")


def _differences(wanted: Key, found: Key) -> list[str]:
    said = []
    for name, value in found:
        if value != getattr(wanted, name):
            if name == "settings":
                value = " ".join(sorted(set(value.split()) - set(wanted.settings.split())))
            hashed = name in ("shaders", "layers") or not value
            said.append(FIELDS.get(name, name) + ("" if hashed else f" ({value})"))
    return said
