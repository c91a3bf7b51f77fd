"""From the options to what is to take turns on each model. No device is needed yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from harness.preflight import preflight
from harness.request.options import Options
from harness.runtimes.program import OutsideProgram
from harness.runtimes.subject import runtime_cases
from harness.subjects.backend_cases import backend_cases
from harness.subjects.cases import Case, Columns, Kind, Setup
from harness.tunings.files import Tunings
from harness.workloads import Workload

Entrant = Callable[[Setup], list[Case]]


@dataclass(frozen=True)
class Job:
    """One model with one input shape."""

    columns: Columns
    entrants: list[Entrant]


def load_jobs(options: Options) -> list[Job]:
    files = preflight(options)
    if not files.workloads:  # only outside programs, with model files that we need not read
        programs = list(filter(None, files.programs[0]))
        columns = {"model": programs[0].model.stem}
        return [Job(columns, [partial(runtime_cases, program) for program in programs])]
    return [
        _job(workload, programs, files.tunings, options)
        for workload, programs in zip(files.workloads, files.programs, strict=True)
    ]


def _job(
    workload: Workload,
    programs: Sequence[OutsideProgram | None],
    tunings: Tunings,
    options: Options,
) -> Job:
    entrants: list[Entrant] = [
        partial(runtime_cases, program)
        if program
        else _on(partial(backend_cases, tunings), workload)
        for program in programs
    ]
    entrants += [_on(kind, workload) for kind in options.extra_kinds]
    return Job(workload.columns(), entrants)


def _on(kind: Kind, workload: Workload) -> Entrant:
    return lambda setup: kind(setup, workload)
