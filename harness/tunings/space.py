"""What a search may choose from for one variant of a model, and the key of its tuning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backend.errors import InputError
from backend.onnx_import import Model
from backend.planning import fingerprint
from backend.planning.planner import tuning_candidates
from backend.recipe import Choice, Recipe
from harness.session.session import Session
from harness.tunings.files import Key, Picks, read_tuning

Labels = dict[str, list[str]]  # each layer's candidates, the default first


@dataclass(frozen=True)
class Space:
    key: Key
    candidates: dict[str, dict[str, Choice]]  # by layer, then by label; the default first

    @property
    def labels(self) -> Labels:
        return {layer: list(each) for layer, each in self.candidates.items()}

    def offers(self, picks: Picks) -> bool:
        return all(label in self.candidates.get(layer, ()) for layer, label in picks.items())

    def choices(self, picks: Picks) -> dict[str, Choice]:
        return {layer: self.candidates[layer][label] for layer, label in picks.items()}


def is_fixed(session: Session, axis: str) -> bool:
    """Whether the user set the storage or workgroup, or the profile needs it for right results."""
    return bool(getattr(session.options.axes, axis)) or axis in session.profile.pinned


def space_for(session: Session, model: Model, variant: Recipe) -> Space:
    fixed = is_fixed(session, "workgroup")
    offered = tuning_candidates(model, variant)
    # Stored tunings hold these names and values, in this order. A new setting goes last, and only
    # where it is off its default. Not `emulated`: it shows the accuracy of the kernels that run.
    settings = {
        "workgroup": f"{variant.workgroup}{',fixed' * fixed}",
        "tiling": variant.tiling,
        "robust": variant.robust,
        "precise": ",".join(sorted(variant.precise)),
        "reuse_memory": variant.reuse_memory,
        "lanes": variant.lanes,
        "fuse": variant.fuse,
        "full_barriers": variant.full_barriers,
        "single_uploads": variant.single_uploads,
    }
    if session.rehearsal:  # the profile's limits decide what is offered
        settings["rehearsal"] = fingerprint.digest([fingerprint.LIMITS.format(variant.gpu.limits)])
    kernels = fingerprint.usable_kernels(model, offered)
    key = Key(
        gpu=session.gpu.name,
        driver=session.gpu.driver,
        precision=variant.precision,
        storage=variant.storage,
        settings=" ".join(f"{name}={value}" for name, value in settings.items()),
        shaders=fingerprint.kernels_hash(kernels, variant.shaders),
        layers=fingerprint.layers_hash(model, offered),
    )
    workgroup = variant.workgroup if fixed else None
    return Space(key, {layer: _labelled(each, workgroup) for layer, each in offered.items()})


def read_choices(path: Path, model: Model, variant: Recipe) -> dict[str, Choice]:
    """Those of one tuning that the user names, whatever its key: for looking into a wrong run."""
    tuning = read_tuning(path)
    offered = tuning_candidates(model, variant)
    space = Space(tuning.key, {layer: _labelled(each, None) for layer, each in offered.items()})
    if not space.offers(tuning.choices):
        raise InputError(f"{path} has choices that this model, variant and GPU do not offer.")
    return space.choices(tuning.choices)


def _labelled(choices: Sequence[Choice], workgroup: int | None) -> dict[str, Choice]:
    default, *others = choices
    allowed = [default, *(one for one in others if workgroup in (None, one.workgroup))]
    return {fingerprint.CHOICE.format(choice): choice for choice in allowed}
