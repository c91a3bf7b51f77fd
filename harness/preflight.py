"""Reads every file that a request names, so that a bad one is refused before any device."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from backend.compiling.shader_sources import read_sources
from backend.errors import InputError
from device_profiles import load_profile
from harness.models import npz_shapes
from harness.request.options import Options
from harness.request.parsing import Blame
from harness.request.precise import check_precise
from harness.runtimes.program import OutsideProgram, prepare_program
from harness.runtimes.runtime import Runtime, load_runtimes
from harness.tunings.files import Tunings, read_tuning, read_tunings
from harness.workloads import ShapedModel, Workload, load_models, make_workload


@dataclass(frozen=True)
class RequestFiles:
    models: list[ShapedModel]
    workloads: list[Workload]  # the models with inputs and right answers, but for `bench build`
    # For each workload, what --runtime names; None is our own backend. Outside programs that bring
    # their own model have a list, and no workload.
    programs: list[list[OutsideProgram | None]]
    tunings: Tunings


def preflight(options: Options, blame: Blame = nullcontext) -> RequestFiles:
    if options.profile is not None:
        with blame("profile"):
            load_profile(options.profile)
    with blame("shaders"):
        for folder in options.axes.shaders:
            read_sources(folder)
    with blame("tunings"):
        tunings = read_tunings(options.tunings)
        if options.tuning:
            read_tuning(options.tuning)
    with blame("runtime"):
        runtimes = load_runtimes(options.axes.runtime)
    if options.input:
        with blame("input"):
            npz_shapes(options.input)
    if options.dataset and not Path(options.dataset.path).exists():
        with blame("dataset"):
            raise InputError(f"There is no dataset at '{options.dataset.path}'.")
    with blame("path"):
        models = load_models(options) if _needs_models(options, runtimes) else []
        check_precise(options.axes.precise if models else (), [one.model for one in models])
        workloads = [make_workload(one, options) for one in models if options.command != "build"]
        for runtime in filter(None, runtimes if workloads else ()):
            runtime.check_fits(workloads, cut=bool(options.outputs))
        programs = [_programs(runtimes, one) for one in workloads] or [_programs(runtimes, None)]
    return RequestFiles(models, workloads, programs, tunings)


def _programs(
    runtimes: list[Runtime | None], workload: Workload | None
) -> list[OutsideProgram | None]:
    return [prepare_program(runtime, workload) if runtime else None for runtime in runtimes]


def bring_own_models(runtimes: list[Runtime | None]) -> bool:
    return all(runtime and runtime.own_model for runtime in runtimes)


def _needs_models(options: Options, runtimes: list[Runtime | None]) -> bool:
    if options.models or not (options.command == "diagnose" or bring_own_models(runtimes)):
        return True
    if options.input or options.dataset or any(options.shapes) or options.outputs:
        raise InputError("--input, --shape, --outputs and --dataset need a MODEL.")
    return False
