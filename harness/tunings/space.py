"""What a search may choose from for one variant of a model, and the key of its tuning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backend.compiling.shader_sources import read_sources
from backend.errors import InputError
from backend.onnx_import import Model
from backend.planning.planner import tuning_candidates
from backend.recipe import Choice, Recipe
from harness.subjects.cases import Setup
from harness.tunings.files import Key, Picks, digest, read_tuning

# Stored tunings hold these spellings, whatever the classes and their fields are called. Something
# new is added to them only where it is off its default.
LABEL = (
    "algorithm={0.algorithm} pixels={0.pixels} slices={0.slices} split={0.split} "
    "workgroup={0.workgroup}"
)
LIMITS = (
    "Limits(workgroup_invocations={0.workgroup_invocations}, workgroup_count={0.workgroup_count}, "
    "shared_memory={0.shared_memory}, push_constants={0.push_constants}, "
    "uniform_alignment={0.uniform_alignment}, storage_alignment={0.storage_alignment}, "
    "storage_range={0.storage_range}, storage_bindings={0.storage_bindings}, image_2d={0.image_2d})"
)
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


def is_fixed(setup: Setup, axis: str) -> bool:
    """Whether the user set the storage or workgroup, or the profile needs it for right results."""
    return bool(getattr(setup.options.axes, axis)) or axis in setup.profile.pinned


def space_for(setup: Setup, model: Model, variant: Recipe) -> Space:
    fixed = is_fixed(setup, "workgroup")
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
    if setup.rehearsal:  # the profile's limits decide what is offered
        settings["rehearsal"] = digest([LIMITS.format(variant.gpu.limits)])
    sources = sorted(read_sources(variant.shaders).items())
    # Every op counts, since the storage and the confirmation are of the whole model.
    ops = [f"{type(op).__name__} {op.output.shape}" for op in model.graph.ops]
    key = Key(
        gpu=setup.gpu.name,
        driver=setup.gpu.driver,
        precision=variant.precision,
        storage=variant.storage,
        settings=" ".join(f"{name}={value}" for name, value in settings.items()),
        # By lines, since Git on Windows changes their ends.
        shaders=digest(repr((name, file.text.splitlines())) for name, file in sources),
        layers=digest([*sorted(offered), *ops]),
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
    return {LABEL.format(choice): choice for choice in allowed}
