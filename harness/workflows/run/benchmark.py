"""One run from start to finish: check the input, measure on each device, store and report."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from backend.errors import ToolError
from device_profiles import ProfileError
from harness.devices import select_devices
from harness.preflight import preflight
from harness.request.options import Options
from harness.subjects.cases import CaseGroup
from harness.subjects.control import Controls
from harness.support.clock import CancelledError, Clock
from harness.support.disk import is_disk_full
from harness.support.files import make_folder, name_part, save_arrays
from harness.support.interruption import hold_signals, stopping_on_ctrl_c
from harness.support.parallel import in_parallel
from harness.support.progress import SILENT, Line
from harness.workflows.run.device_run import DeviceRun
from harness.workflows.run.lineup import lineups_of
from harness.workflows.run.records import to_run
from harness.workloads import Workload
from reports.analysis.findings import Findings, findings
from reports.store import Run, StoreError, new_run_id, report_folder, save_run


@dataclass
class Outcome:
    run: Run
    problems: list[str]  # failures that belong to no one result
    stopped_by: BaseException | None
    diagnose: dict[int, str]  # by wrong case: the command that finds the layer, if there is one
    workloads: list[Workload]
    stored: bool = False
    report: Path | None = None

    @cached_property
    def findings(self) -> list[Findings]:
        return findings(self.run)

    @property
    def interrupted(self) -> bool:
        return isinstance(self.stopped_by, KeyboardInterrupt | CancelledError)

    def errors(self) -> list[str]:
        """Why the exit status is 3, if it is."""
        statuses = self.run.results["status"]
        errors = list(self.problems)
        if self.interrupted:
            errors.append("Interrupted." + " What was finished is stored." * self.stored)
        elif failed := int((statuses == "failed").sum()):
            errors.append(f"{failed} of {len(statuses)} variants failed.")
        elif (statuses == "unsupported").all():
            errors.append("Nothing ran: every variant is unsupported.")
        return errors

    def exit_status(self, strict_error_budget: bool) -> int:
        if self.errors():
            return 3
        statuses = set(self.run.results["status"])
        return int("wrong" in statuses or (strict_error_budget and "imprecise" in statuses))


@stopping_on_ctrl_c()
def benchmark(options: Options, line: Line) -> Outcome:
    """Measure, store and report. Raises if no result could be made."""
    outcome = _measure(options, line, Clock(), options.results, None)
    try:
        save_run(options.results, outcome.run)
        outcome.stored = True
    except StoreError as error:
        outcome.problems.append(f"{error} These figures are the only copy.")
    _raise_bug(outcome)
    try:
        outcome.report = _report(outcome, options.results) if outcome.stored else None
    except KeyboardInterrupt:
        outcome.stopped_by = KeyboardInterrupt()
    return outcome


def measure(
    options: Options,
    line: Line = SILENT,
    clock: Clock | None = None,
    controls: Controls | None = None,
) -> Outcome:
    """The same, but nothing is stored."""
    outcome = _measure(options, line, clock or Clock(), None, controls)
    _raise_bug(outcome)
    return outcome


def _measure(
    options: Options, line: Line, clock: Clock, store: Path | None, controls: Controls | None
) -> Outcome:
    run_id, started = new_run_id(), datetime.now(UTC)
    with ThreadPoolExecutor(1) as pool:
        line.status("reading the models")
        files = preflight(options)
        devices = select_devices(options.device)
        for option, folder in (("--results", store), ("--save-outputs", options.save_outputs)):
            if folder:
                make_folder(folder, option)
        line.end()
        # The charts' library loads while we would only be waiting for a driver to start.
        background = [pool.submit(import_module, "reports.render.html")] if store else []
        runs = [DeviceRun(device, background) for device in devices]
        lineups = lineups_of(files, controls)
        stopped_by = _execute(runs, lambda run: run.execute(lineups, options, line, clock), clock)

    groups = [group for run in runs for group in run.groups]
    problems = [problem for run in runs for problem in run.problems]
    if not groups:
        raise stopped_by or ToolError("\n".join(problems))
    if isinstance(stopped_by, ToolError):
        problems.append(str(stopped_by))
    run = to_run(groups, run_id, started, options)
    if options.save_outputs:
        problems += _save_outputs(groups, run, options.save_outputs)
    cases = [case for group in groups for case in group.cases]
    wrong = run.results.index[run.results["status"] == "wrong"]
    commands = {number: cases[number].diagnose for number in wrong}
    return Outcome(run, problems, stopped_by, commands, files.workloads)


def _raise_bug(outcome: Outcome) -> None:
    if outcome.stopped_by and not (
        outcome.interrupted or isinstance(outcome.stopped_by, ToolError)
    ):
        raise outcome.stopped_by


def _execute(
    runs: Sequence[DeviceRun], execute: Callable[[DeviceRun], None], clock: Clock
) -> BaseException | None:
    """What stopped the work, if anything. It is returned, so that results are stored first."""
    try:
        if len(runs) == 1:
            execute(runs[0])  # on this thread, where Ctrl-C breaks any wait at once
        else:
            in_parallel([partial(_beside_others, run, execute) for run in runs], clock)
        hold_signals()
    except BaseException as error:
        hold_signals()
        return ToolError(f"The run stopped early. {error}") if is_disk_full(error) else error
    return None


def _beside_others(run: DeviceRun, execute: Callable[[DeviceRun], None]) -> None:
    try:
        execute(run)
    except (ToolError, ProfileError) as error:
        run.problems.append(f"{run.device.name}: {error}")


def _save_outputs(groups: Sequence[CaseGroup], run: Run, folder: Path) -> list[str]:
    """The worst outputs of each case. Names hold the run's, so that no run overwrites another's."""
    cases = [(group, case) for group in groups for case in group.cases]
    for number, (group, case) in enumerate(cases):
        check = case.subject.check if case.subject else None
        if check is None or check.worst_outputs is None:
            continue
        model = name_part(group.columns["model"])
        path = folder.absolute() / f"{run.id}-{number}-{model}-{case.label}.npz"
        try:
            save_arrays(path, check.worst_outputs)
        except OSError as error:
            return [f"Cannot save the outputs in {folder}: {error.strerror}."]
        run.results.loc[number, "outputs"] = str(path)
    return []


def _report(outcome: Outcome, results: Path) -> Path | None:
    from reports.render.html import write_report  # matplotlib is slow to import

    try:
        folder = report_folder(results, outcome.run.id)
        return write_report(outcome.run, folder, known=outcome.findings).absolute()
    except (OSError, StoreError) as error:
        outcome.problems.append(
            f"The results are stored, but their report was not written: {error}"
        )
        return None
