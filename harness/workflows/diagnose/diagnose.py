"""One `bench diagnose` from start to finish: a model's diagnosis or a device's, and the files."""

from dataclasses import dataclass, replace
from pathlib import Path

from backend.errors import InputError, ToolError, UnsupportedError
from backend.recipe import STORAGES, Recipe
from harness.devices import select_one
from harness.preflight import preflight
from harness.request.command_line import command_line
from harness.request.options import Options
from harness.session.session import Session, open_session
from harness.support.files import make_folder
from harness.support.interruption import hold_signals
from harness.support.progress import Line
from harness.tunings.files import read_tuning
from harness.tunings.space import read_choices
from harness.workflows.diagnose.finding import finding
from harness.workflows.diagnose.investigation import Diagnosis, Investigation
from harness.workflows.diagnose.reproducer import write_reproducer
from harness.workflows.diagnose.sweep import Sweep, run_sweep
from harness.workflows.diagnose.tester import Tester
from harness.workflows.diagnose.workarounds import profile_lines, profile_text
from harness.workloads import Workload
from reports.store import new_run_id

SWEPT_PRECISIONS = ("fp32", "highp", "mediump", "f16", "int8")


@dataclass(frozen=True)
class Diagnosed:
    found: Diagnosis | Sweep
    session: Session  # closed by now
    folder: Path | None = None


def diagnose(options: Options, line: Line) -> Diagnosed:
    """Of the model, or with none of the device."""
    workloads = preflight(options).workloads
    if len(named := dict.fromkeys(workload.argument for workload in workloads)) > 1:
        raise InputError(f"Diagnose one model at a time: {', '.join(named)}")
    folder = _empty_folder(options) if workloads else None
    with open_session(select_one(options.device), options, line) as session:
        if folder:
            return Diagnosed(_diagnose_model(workloads[0], session, folder), session, folder)
        axes = options.axes
        axes = replace(
            axes, precision=axes.precision or SWEPT_PRECISIONS, storage=axes.storage or STORAGES
        )
        return Diagnosed(run_sweep(session.recipes(axes=axes), Tester(session)), session)


def _empty_folder(options: Options) -> Path:
    folder = (options.out or options.results / "diagnoses" / new_run_id()).absolute()
    make_folder(folder, "--out" if options.out else "--results")
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give --out a new folder.")
    return folder


def _diagnose_model(workload: Workload, session: Session, folder: Path) -> Diagnosis:
    options, tester = session.options, Tester(session)
    investigation = Investigation(workload, tester, options.max_error)
    investigation.check_variants(_recipes(workload, session))
    found = investigation.found
    try:
        investigation.locate()
        status, culprit = found.status, found.culprit
        if options.workaround and status != "ok":
            investigation.cure()
        if options.reproducer and status == "wrong" and (not culprit or culprit.cause == "driver"):
            investigation.reduce()
        if found.workaround:  # last, since it matters least if the phone stops loading
            investigation.time_workaround(found.workaround)
        hold_signals()
    except (ToolError, UnsupportedError, KeyboardInterrupt) as error:
        found.problems.append(f"The diagnosis stopped early. {str(error) or 'Interrupted.'}")
    try:
        _write_files(found, folder, tester)
    except OSError as error:
        found.problems.append(f"Cannot write to {folder}: {error.strerror}.")
    return found


def _recipes(workload: Workload, session: Session) -> list[Recipe]:
    """The profile's own precision goes first, and fp32 last."""
    axes, tuning, usual = session.options.axes, session.options.tuning, session.profile.precision
    if tuning:
        key = read_tuning(tuning).key
        precision, storage = axes.precision or (key.precision,), axes.storage or (key.storage,)
        axes = replace(axes, precision=precision, storage=storage)
    elif session.options.max_error:
        axes = replace(axes, precision=axes.precision or ("mediump",))
    recipes = session.recipes(workload.model, axes)
    recipes.sort(key=lambda one: (one.precision != usual) + (one.precision == "fp32"))
    if not tuning:
        return recipes
    return [replace(one, choices=read_choices(tuning, workload.model, one)) for one in recipes]


def _write_files(found: Diagnosis, folder: Path, tester: Tester) -> None:
    session, recipe = tester.session, found.worst.recipe
    options = session.options
    if cure := found.workaround:
        cured = cure.attempt.recipe
        cure.settings = profile_lines(cured, cure.changes)
        if cure.settings:
            text = profile_text(session.profile, cure.settings, finding(found))
            (folder / "workaround.toml").write_text(text, encoding="utf-8")
            cure.profile = folder / "workaround.toml"
        cure.command = command_line(
            "run",
            options.models[0],
            replace(cured, precise=frozenset()) if "precise" in cure.settings else cured,
            device=session.device.address,
            profile=str(cure.profile) if cure.profile else options.profile,
            input=options.input,
            shapes=options.shapes[0],
            outputs=options.outputs,
        ) + " --untuned" * bool(recipe.choices)
    if found.failure:
        write_reproducer(folder / "reproducer", found.failure, recipe, tester, finding(found))
        found.reproducer = folder / "reproducer"
    if found.readings:
        from harness.workflows.diagnose.chart import write_chart  # matplotlib is slow to import

        culprit = found.culprit.stage if found.culprit else None
        where = f"{session.device.name} ({session.gpu.name})"
        title, path = (
            f"{found.workload.name} at {recipe.precision} on {where}",
            "error-by-depth.svg",
        )
        write_chart(folder / path, title, found.readings, culprit)
        found.chart = folder / path
