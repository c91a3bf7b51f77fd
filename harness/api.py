"""`bench run`, `compare`, `diagnose` and `history` for Python."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from harness.cli.progress import progress_line
from harness.datasets import Dataset, parse_dataset
from harness.measuring.budget import QUICK
from harness.request.options import (
    DEFAULT_MAX_WAIT_S,
    DEFAULT_RESULTS,
    Choice,
    Options,
    PathLike,
    Paths,
    parse_axes,
    parse_budget,
    parse_shapes,
    parse_tunings,
)
from harness.workflows.compare import compare_named
from harness.workflows.diagnose import diagnose as diagnosis
from harness.workflows.run.benchmark import benchmark
from reports.history.standing import load_standings
from reports.history.summaries import as_json

# So that a script's query of a history also works on a quiet night.
EMPTY_COLUMNS = {
    "changes": ["series", "model", "device", "started", "state", "metric", "ratio", "sentence"],
    "problems": ["series", "model", "device", "started", "state", "status", "sentence"],
    "series": ["series", "model", "device", "state"],
}


def run(
    models: PathLike | Iterable[PathLike] = (),
    *more_models: PathLike,
    device: str | None = None,
    profile: PathLike | None = None,
    precision: Choice = None,
    storage: Choice = None,
    workgroup: Choice = None,
    tiling: Choice = None,
    robust: Choice = None,
    shaders: Paths = None,
    runtime: Paths = None,
    precise: str | Iterable[str] | None = None,
    emulate_mediump: bool = False,
    input: PathLike | None = None,
    shape: str | Iterable[str] | None = None,
    max_error: float | None = None,
    quick: bool = False,
    seconds: float | None = None,
    processes: int | None = None,
    sustained: float | None = None,
    max_wait: float = DEFAULT_MAX_WAIT_S,
    results: PathLike = DEFAULT_RESULTS,
    save_outputs: PathLike | None = None,
    dataset: PathLike | Dataset | None = None,
    tunings: PathLike | None = None,
    untuned: bool = False,
) -> pd.DataFrame:
    """Measure, check, store and report. The arguments are the options of `bench run`.

    Returns one row for each model, shape, device and variant, and the path of the report in
    `.attrs["report"]`. A wrong, failed or unsupported variant is a row with that `status`. Bad
    input raises InputError or ProfileError, and a missing device or tool raises ToolError.
    """
    listed = [models] if isinstance(models, str | os.PathLike) else list(models)
    options = Options(
        models=tuple(os.fspath(model) for model in [*listed, *more_models]),
        axes=parse_axes(
            precision,
            storage,
            workgroup,
            tiling,
            robust,
            emulate_mediump,
            precise,
            shaders,
            runtime,
        ),
        budget=parse_budget(quick, seconds, processes),
        device=device,
        profile=None if profile is None else os.fspath(profile),
        input=_path(input),
        shapes=parse_shapes(shape),
        save_outputs=_path(save_outputs),
        results=Path(results),
        quick=quick,
        max_error=max_error,
        max_wait_s=max_wait,
        sustained_minutes=sustained,
        dataset=parse_dataset(dataset),
        tunings=parse_tunings(tunings, untuned),
    )
    with progress_line() as line:
        outcome = benchmark(options, line)
    if outcome.interrupted:
        raise KeyboardInterrupt
    for problem in outcome.problems:
        warnings.warn(problem, stacklevel=2)
    outcome.run.results.attrs["report"] = outcome.report and str(outcome.report)
    return outcome.run.results


def compare(
    a: PathLike, b: PathLike, *, run: str | None = None, results: PathLike = DEFAULT_RESULTS
) -> pd.DataFrame:
    """Two variants of a run, or two runs: the rows of `bench compare --json`."""
    compared = compare_named(os.fspath(a), os.fspath(b), Path(results), run)
    return pd.DataFrame([one.as_json() for one in compared])


def diagnose(
    model: PathLike | None = None,
    *,
    device: str | None = None,
    profile: PathLike | None = None,
    precision: Choice = None,
    storage: Choice = None,
    workgroup: Choice = None,
    tiling: Choice = None,
    robust: Choice = None,
    shaders: Paths = None,
    precise: str | Iterable[str] | None = None,
    emulate_mediump: bool = False,
    input: PathLike | None = None,
    shape: str | Iterable[str] | None = None,
    max_error: float | None = None,
    tuning: PathLike | None = None,
    repeats: int | None = None,
    loads: int = 1,
    workaround: bool = True,
    reproducer: bool = True,
    out: PathLike | None = None,
    results: PathLike = DEFAULT_RESULTS,
) -> dict[str, Any]:
    """The first wrong layer and a workaround: the object of `bench diagnose --json`."""
    options = Options(
        models=() if model is None else (os.fspath(model),),
        axes=parse_axes(
            precision, storage, workgroup, tiling, robust, emulate_mediump, precise, shaders
        ),
        budget=QUICK,
        device=device,
        profile=None if profile is None else os.fspath(profile),
        input=_path(input),
        shapes=parse_shapes(shape),
        results=Path(results),
        max_error=max_error,
    )
    effort = diagnosis.Effort(repeats, loads, workaround, reproducer)
    with progress_line() as line:
        report = diagnosis.diagnose(options, effort, _path(out), _path(tuning), line)
    for problem in report["errors"]:
        warnings.warn(problem, stacklevel=2)
    return report


def history(results: PathLike = DEFAULT_RESULTS) -> dict[str, pd.DataFrame]:
    """The `changes`, `problems` and `series` of `bench history --json`."""
    tables = as_json(load_standings(Path(results)))
    return {
        name: pd.DataFrame(rows, columns=None if rows else EMPTY_COLUMNS[name])
        for name, rows in tables.items()
    }


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)
