"""From the options to what is to take turns on each model. No device is needed yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from backend.compiling.shader_sources import read_sources
from backend.errors import InputError
from device_profiles import load_profile
from harness.request.options import Options
from harness.request.precise import check_precise
from harness.runtimes import Runtime, load_runtimes, prepare_program, runtime_cases
from harness.subjects.backend_cases import backend_cases
from harness.subjects.cases import Case, Columns, Kind, Setup
from harness.tunings.files import Tunings, read_tunings
from harness.workloads import Workload, load_workloads

Entrant = Callable[[Setup], list[Case]]


@dataclass(frozen=True)
class Job:
    """One model with one input shape."""

    columns: Columns
    entrants: list[Entrant]


def load_jobs(options: Options) -> list[Job]:
    """Reads every file that the run names, so that a bad one is refused before any device work."""
    if options.profile is not None:
        load_profile(options.profile)
    for folder in options.axes.shaders:
        read_sources(folder)
    tunings = read_tunings(options.tunings)
    runtimes = load_runtimes(options.axes.runtime)
    outside = [runtime for runtime in runtimes if runtime]
    if not options.models and all(runtime and runtime.own_model for runtime in runtimes):
        if options.input or options.dataset or any(options.shapes):
            raise InputError("--input, --shape and --dataset need a MODEL.")
        return [_without_reference(outside)]
    workloads = load_workloads(options)
    check_precise(options.axes.precise, [workload.model for workload in workloads])
    for runtime in outside:
        runtime.check_fits(workloads)
    return [_job(workload, runtimes, tunings, options) for workload in workloads]


def _job(
    workload: Workload, runtimes: Sequence[Runtime | None], tunings: Tunings, options: Options
) -> Job:
    entrants: list[Entrant] = [
        partial(runtime_cases, prepare_program(runtime, workload))
        if runtime
        else _on(partial(backend_cases, tunings), workload)
        for runtime in runtimes
    ]
    entrants += [_on(kind, workload) for kind in options.extra_kinds]
    return Job(workload.columns(), entrants)


def _on(kind: Kind, workload: Workload) -> Entrant:
    return lambda setup: kind(setup, workload)


def _without_reference(runtimes: Sequence[Runtime]) -> Job:
    """Only outside programs, each with its own model file, which we need not be able to read."""
    programs = [prepare_program(runtime, None) for runtime in runtimes]
    columns = {"model": programs[0].model.stem}
    return Job(columns, [partial(runtime_cases, program) for program in programs])
