"""What happens beside the phones. It is the same here and on a Dask worker."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from backend.compiling.shader_sources import read_sources
from backend.errors import InputError, ToolError
from device_profiles import ProfileError
from device_profiles.toml_file import named_path
from harness.devices import select_devices
from harness.models import weights_apart
from harness.models.litert_files import split_part
from harness.request.options import Axes, Options
from harness.request.variants import shaders_name
from harness.runtimes.runtime import MODEL_NAME, load_runtimes
from harness.subjects.control import Controls, fold_controls
from harness.support.arrays import arrays_hash
from harness.support.clock import CancelledError, Clock
from harness.support.progress import SILENT, Line
from harness.support.version import own_version
from harness.tunings.files import tuning_files
from harness.workflows.nightly.suite import digest
from harness.workflows.run.benchmark import measure
from reports.analysis.cases import groups
from reports.analysis.statistics import level_margin
from reports.history import answers
from reports.store import Run

OTHER_FILES = (
    "Its host does not have the vkbench version and files that the night began with. Every worker "
    "needs the same version, and the suite's files at the same paths."
)


@dataclass(frozen=True)
class Station:
    """A device, and how to reach it."""

    name: str
    serial: str  # the same from night to night, over USB or Wi-Fi; for the host, empty
    address: str  # for --device
    identity: str  # the same for two workers only if they see one device
    profile: str | None = None  # if the suite chose the phone by a profile file
    worker: str = ""


@dataclass(frozen=True)
class Job:
    """One model on one device."""

    options: Options
    pins: list[bytes] | None  # None for no control
    files: str  # files_digest, where the suite was read


@dataclass
class JobResult:
    run: Run | None
    problems: list[str]
    new_pins: dict[str, bytes] = field(default_factory=dict)  # by hash
    unreadable_pins: set[str] = field(default_factory=set)
    answers: dict[str, bytes] = field(default_factory=dict)  # by file name


def find_stations(choices: Sequence[str]) -> dict[str, list[Station] | str]:
    """For each of a suite's devices, what it stands for on this machine, or why nothing."""
    found: dict[str, list[Station] | str] = {}
    for choice in choices:
        profile = choice if choice.lower().endswith(".toml") else None
        try:
            found[choice] = [
                Station(d.own_name, d.hardware_serial or "", d.address, d.identity, profile)
                for d in select_devices(choice)
            ]
        except (ToolError, InputError, ProfileError) as error:
            found[choice] = str(error)
    return found


def run_job(job: Job, clock: Clock | None = None, line: Line = SILENT) -> JobResult:
    """Raises CancelledError if the clock is cancelled. What the device does wrong is returned."""
    controls = Controls(job.pins or [])
    try:
        if files_digest(job.options) != job.files:
            raise ToolError(OTHER_FILES)
        outcome = measure(job.options, line, clock, None if job.pins is None else controls)
    except (ToolError, InputError, ProfileError) as error:
        return JobResult(None, [str(error)])
    if outcome.interrupted:
        raise CancelledError
    run = _with_sources(_with_intervals(fold_controls(outcome.run)), job.options.axes)
    ran = set(run.results["control"][run.results["control_ms"].notna()])
    new_pins = {name: pin for name, pin in controls.new.items() if name in ran}
    kept = {
        answers.file_name(one.model.sha256, arrays_hash(one.inputs)): answers.pack(
            one.reference.outputs_by_meaning()
        )
        for one in outcome.workloads
    }
    return JobResult(run, outcome.problems, new_pins, controls.unreadable, kept)


def files_digest(options: Options) -> str:
    """Of vkbench's version and the user's files, so that nothing else passes for their commit."""
    models = [split_part(model)[0] for model in options.models]
    named = [*models, options.profile, options.input, *options.axes.shaders]
    named += [str(file) for model in options.models for file in weights_apart(Path(model))]
    for runtime in filter(None, load_runtimes(options.axes.runtime)):
        own = [runtime.model.replace(MODEL_NAME, Path(m).stem) for m in options.models or [""]]
        texts = filter(None, (runtime.binary, *own, *runtime.files))
        named += [runtime.path, *(named_path(runtime.path.parent, text) for text in texts)]
    if dataset := options.dataset:
        named += [str(path) for path in (dataset.path, dataset.labels, dataset.classes) if path]
    named += tuning_files(options.tunings)
    hashed = hashlib.sha256(own_version().encode())
    for path in map(Path, filter(None, named)):
        for file in [path, *sorted(path.rglob("*.comp")), *sorted(path.rglob("*.glsl"))]:
            if file.is_absolute() and file.is_file():
                with file.open("rb") as content:
                    hashed.update(hashlib.file_digest(content, "sha256").digest())
    return hashed.hexdigest()


def _with_sources(run: Run, axes: Axes) -> Run:
    hashes = {
        shaders_name(folder, axes): digest([(n, s.text) for n, s in read_sources(folder).items()])
        for folder in axes.shaders
    }
    column = run.results["shaders"].map(lambda name: hashes.get(name, ""))
    return replace(run, results=run.results.assign(shader_source_hash=column))


def _with_intervals(run: Run) -> Run:
    spreads = {}
    for group in groups(run):
        for case in group.cases:
            turns = group.turns(case)
            margin = level_margin(turns["wall_ms"], turns["process"]) if len(turns) else math.inf
            spreads[case.case] = math.exp(margin) if margin < 10 else math.nan
    median, spread = run.results["median_ms"], run.results["case"].map(spreads)
    return replace(run, results=run.results.assign(low_ms=median / spread, high_ms=median * spread))
