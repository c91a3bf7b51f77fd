"""One `bench diagnose` from start to finish: the device, the hunt or the sweep, and the files."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from backend.errors import InputError, ToolError, UnsupportedError
from backend.gpu import Gpu
from backend.onnx_import import Model
from backend.recipe import STORAGES, Recipe
from device_profiles import Profile
from harness.accuracy import DEFAULT_BUDGET
from harness.devices import Device, choose_profile, rehearsal_gpu, select_one
from harness.preflight import preflight
from harness.request.command_line import command_line
from harness.request.options import Axes, Options
from harness.request.precise import node_names
from harness.request.variants import expand
from harness.session.shared_runner import SharedRunner
from harness.support.files import make_folder
from harness.support.interruption import hold_signals
from harness.support.progress import Line
from harness.tunings.files import read_tuning
from harness.tunings.space import read_choices
from harness.workflows.diagnose import model_text, sweep_text
from harness.workflows.diagnose.hunt import Diagnosis, Hunt
from harness.workflows.diagnose.reproducer import write_reproducer
from harness.workflows.diagnose.session import Session
from harness.workflows.diagnose.sweep import run_sweep
from harness.workflows.diagnose.workarounds import profile_lines, profile_text
from harness.workloads import Workload
from reports.store import new_run_id

SWEPT_PRECISIONS = ("fp32", "highp", "mediump", "f16")


@dataclass(frozen=True)
class Bench:
    """The device, ready for plans."""

    device: Device
    profile: Profile
    gpu: Gpu
    session: Session

    def variants(self, axes: Axes) -> list[Recipe]:
        return expand(axes, self.profile, self.gpu)

    def facts(self) -> dict[str, object]:
        gpu, session = self.gpu, self.session
        return {
            "device": self.device.name,
            "gpu": gpu.name,
            "driver": gpu.driver,
            "profile": self.profile.name,
            "device_runs": session.loads,
            "inferences": session.inferences,
        }


def diagnose(options: Options, line: Line) -> dict:
    """Of the model, or with none of the device."""
    workloads = preflight(options).workloads
    return (
        diagnose_model(options, workloads[0], line) if workloads else diagnose_device(options, line)
    )


def diagnose_device(options: Options, line: Line) -> dict:
    """The conformance sweep, as the JSON object that the command prints."""
    axes = options.axes
    axes = replace(
        axes, precision=axes.precision or SWEPT_PRECISIONS, storage=axes.storage or STORAGES
    )
    with _bench(options, line) as bench:
        sweep = run_sweep(bench.variants(axes), bench.session)
        return {**sweep_text.as_json(sweep), **bench.facts()}


def diagnose_model(options: Options, workload: Workload, line: Line) -> dict:
    """The diagnosis of the one model, as the JSON object that the command prints."""
    out, tuning = options.out, options.tuning
    axes = _axes(options, tuning)
    folder = (out or options.results / "diagnoses" / new_run_id()).absolute()
    make_folder(folder, "--out" if out else "--results")
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give --out a new folder.")
    with _bench(options, line) as bench:
        variants = sorted(bench.variants(axes), key=lambda v: _priority(v, bench.profile))
        nodes = node_names(workload.model)
        recipes = [replace(v, precise=v.precise & nodes) for v in variants]
        if tuning:
            recipes = [_tuned(recipe, workload.model, tuning) for recipe in recipes]
        hunt = Hunt(workload, bench.session, options.max_error or DEFAULT_BUDGET)
        hunt.check_variants(recipes)
        found = hunt.found
        try:
            hunt.locate()
            status, culprit = found.status, found.culprit
            if options.workaround and status != "ok":
                hunt.cure()
            if (
                options.reproducer
                and status == "wrong"
                and not (culprit and culprit.cause != "driver")
            ):
                hunt.reduce()
            if found.workaround:  # last, since it matters least if the phone stops loading
                hunt.time_workaround(found.workaround)
            hold_signals()
        except (ToolError, UnsupportedError, KeyboardInterrupt) as error:
            found.problems.append(f"The diagnosis stopped early. {str(error) or 'Interrupted.'}")
        report = {**model_text.as_json(found), **bench.facts(), "folder": folder}
        try:
            _write_files(found, report, folder, bench, options)
        except OSError as error:
            report["errors"].append(f"Cannot write to {folder}: {error.strerror}.")
        return report


def _axes(options: Options, tuning: Path | None) -> Axes:
    axes = options.axes
    if tuning:
        key = read_tuning(tuning).key
        precision, storage = axes.precision or (key.precision,), axes.storage or (key.storage,)
        return replace(axes, precision=precision, storage=storage)
    return replace(axes, precision=axes.precision or ("mediump",)) if options.max_error else axes


def _tuned(recipe: Recipe, model: Model, tuning: Path) -> Recipe:
    choices = read_choices(tuning, model, recipe)
    return replace(recipe, choices=choices)


def _priority(variant: Recipe, profile: Profile) -> int:
    """The profile's own precision goes first, and fp32 last."""
    return (variant.precision != profile.precision) + (not variant.half_storage)


@contextmanager
def _bench(options: Options, line: Line) -> Iterator[Bench]:
    with (
        select_one(options.device) as device,
        closing(SharedRunner(device)) as runner,
    ):
        gpu = runner.get().probe()
        profile = choose_profile(device, gpu, options.profile)
        if device.is_host and options.profile is not None:
            gpu = rehearsal_gpu(profile, gpu)
        line = line.about(device.name)
        line.event(f"{gpu.name}, profile {profile.name}")
        session = Session(runner, line, options.repeats, options.loads)
        yield Bench(device, profile, gpu, session)


def _write_files(
    found: Diagnosis, report: dict, folder: Path, bench: Bench, options: Options
) -> None:
    """Each file's path goes into the report."""
    recipe, finding = found.worst.recipe, report["finding"]
    if found.workaround:
        cured = found.workaround.check.recipe
        lines, path = profile_lines(cured, found.workaround.changes), folder / "workaround.toml"
        if lines:
            path.write_text(profile_text(bench.profile, lines, finding), encoding="utf-8")
        command = command_line(
            "run",
            options.models[0],
            replace(cured, precise=frozenset()) if "precise" in lines else cured,
            device=bench.device.serial or "host",
            profile=str(path) if lines else options.profile,
            input=options.input,
            shapes=options.shapes[0],
        )
        command += " --untuned" * bool(recipe.choices)
        profile = path if lines else None
        report["workaround"] |= {"settings": lines, "profile": profile, "command": command}
    if found.failure:
        path = folder / "reproducer"
        write_reproducer(path, found.failure, recipe, bench.device, bench.session, finding)
        report["reproducer"] = path
    if found.readings:
        from harness.workflows.diagnose.chart import write_chart  # matplotlib is slow to import

        title = f"{report['model']} at {recipe.precision} on {report['device']}"
        title += f" ({report['gpu']})"
        path = folder / "error-by-depth.svg"
        write_chart(path, title, found.readings, found.culprit.stage if found.culprit else None)
        report["chart"] = path
