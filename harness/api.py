"""`bench run`, `compare`, `diagnose` and `history` for Python."""

import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from backend.suggestions import did_you_mean
from harness.cli.printing import diagnosis as printing
from harness.cli.progress import progress_line
from harness.request.options import DEFAULT_RESULTS, Options, options_of
from harness.request.parsing import make_options
from harness.request.schema import show_parameters
from harness.request.values import PathLike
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


def _with_options(function: Callable[..., Any]) -> None:
    """So that help() lists the options of the command that has the function's name."""
    parameters = {}
    for name, option in options_of(function.__name__).items():
        annotation, default = option.type.python or option.type.typed, option.shown_default
        parameters[name] = annotation | None if default is None else annotation, default
    show_parameters(function, parameters)


def _options(command: str, models: Iterable[PathLike], given: dict[str, Any]) -> Options:
    known = options_of(command)
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known)
            raise TypeError(f"{command}() got an unexpected keyword argument '{name}'.{hint}")
    return make_options(command, models, given)


def run(
    models: PathLike | Iterable[PathLike] = (), *more_models: PathLike, **given: Any
) -> pd.DataFrame:
    """Measure, check, store and report. The arguments are the options of `bench run`.

    Returns one row for each model, shape, device and variant, and the path of the report in
    `.attrs["report"]`. A wrong, failed or unsupported variant is a row with that `status`. Bad
    input raises InputError or ProfileError, and a missing device or tool raises ToolError.
    """
    listed = [models] if isinstance(models, str | os.PathLike) else list(models)
    options = _options("run", [*listed, *more_models], given)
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


def diagnose(model: PathLike | None = None, **given: Any) -> dict[str, Any]:
    """The first wrong layer and a workaround: the object of `bench diagnose --json`."""
    options = _options("diagnose", [] if model is None else [model], given)
    with progress_line() as line:
        report = printing.as_json(diagnosis.diagnose(options, line))
    for problem in report["errors"]:
        warnings.warn(problem, stacklevel=2)
    return report


def history(results: PathLike = DEFAULT_RESULTS) -> dict[str, pd.DataFrame]:
    """The `changes`, `problems` and `series` of `bench history --json`."""
    tables = as_json(load_standings(Path(results)))
    return {
        name: pd.DataFrame(tables[name], columns=None if tables[name] else columns)
        for name, columns in EMPTY_COLUMNS.items()
    }


_with_options(run)
_with_options(diagnose)
