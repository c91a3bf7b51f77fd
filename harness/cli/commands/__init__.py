"""One module a command, with a `command` function and, for its help, an `EXAMPLES` text.

A command calls a workflow, prints, and returns a Reply. Each is given --json, which moves what it
prints to stderr, or drops it if the module sets `JSON_REPLACES_TEXT`.

All of them are imported for `bench --help`, so each imports heavy things inside its function.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import typer

from harness.request.options import DEFAULT_RESULTS, options_of
from harness.request.schema import show_parameters


def argument(metavar: str, help: str, default: Any = None) -> Any:
    """With `...` for its default, it is required."""
    return typer.Argument(default, metavar=metavar, help=help)


def option(usage: str, help: str, default: Any = None) -> Any:
    """Such as `--out DIR`, for a command whose options are not in harness.request."""
    name, metavar = usage.split()
    return typer.Option(default, name, metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


MODELS = argument(
    "MODEL",
    "ONNX, .tflite, .task, .pte or .pt2 files, timm:NAME, or built-in names. Default: built-in.",
)
RESULTS = option("--results DIR", "The folder of stored runs.", DEFAULT_RESULTS)
DASHBOARD = option("--out DIR", "For the dashboard. Default: RESULTS/history.")
MOST_ROWS = 60  # series on the terminal


class Reply(NamedTuple):
    as_json: Callable[[], object]  # called only under --json
    exit_status: int = 0


def with_options(command: str) -> Callable[[Any], Any]:
    """Gives a function that takes `**given` the options that are declared for its command."""

    def decorate(function: Any) -> Any:
        parameters = {}
        for name, declared in options_of(command).items():
            negation = f"/--no-{declared.flag[2:]}" if declared.default is True else ""
            info = typer.Option(
                declared.shown_default,
                declared.flag + negation,
                metavar=declared.metavar,
                help=declared.help[command],
                autocompletion=declared.type.complete,
                **declared.type.typer,
            )
            parameters[name] = declared.type.typed | None, info
        show_parameters(function, parameters)
        return function

    return decorate
