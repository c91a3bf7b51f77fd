"""`bench run` for Python."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from harness.datasets import Dataset, parse_dataset
from harness.options import (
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
from harness.running.benchmark import benchmark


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
        input=None if input is None else Path(input),
        shapes=parse_shapes(shape),
        save_outputs=None if save_outputs is None else Path(save_outputs),
        results=Path(results),
        quick=quick,
        max_error=max_error,
        max_wait_s=max_wait,
        sustained_minutes=sustained,
        dataset=parse_dataset(dataset),
        tunings=parse_tunings(tunings, untuned),
    )
    outcome = benchmark(options)
    if outcome.interrupted:
        raise KeyboardInterrupt
    for problem in outcome.problems:
        warnings.warn(problem, stacklevel=2)
    outcome.run.results.attrs["report"] = outcome.report and str(outcome.report)
    return outcome.run.results
