"""One module a command, with a `command` function and, for its help, an `EXAMPLES` text.

A command calls a workflow, prints, and returns a Reply. Each is given --json, which moves what it
prints to stderr, or drops it if the module sets `JSON_REPLACES_TEXT`.

All of them are imported for `bench --help`, so each imports heavy things inside its function.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from harness.request.options import options_of
from harness.request.schema import show_parameters

MOST_ROWS = 60  # series on the terminal

Models = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="MODEL",
        help="ONNX, .pte or .pt2 files, timm:NAME, or built-in names. Default: all built-in.",
        show_default=False,
    ),
]
Results = Annotated[
    Path, typer.Option("--results", metavar="DIR", help="The folder of stored runs.")
]
Dashboard = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="For the dashboard. Default: RESULTS/history."),
]


class Reply(NamedTuple):
    as_json: Callable[[], object]  # called only under --json
    exit_status: int = 0


def with_options(command: str) -> Callable[[Any], Any]:
    """Gives a function that takes `**given` the options that are declared for its command."""

    def decorate(function: Any) -> Any:
        parameters = {}
        for name, option in options_of(command).items():
            negation = f"/--no-{option.flag[2:]}" if option.default is True else ""
            info = typer.Option(
                option.flag + negation,
                metavar=option.metavar,
                help=option.help[command],
                autocompletion=option.type.complete,
                **option.type.typer,
            )
            parameters[name] = Annotated[option.type.typed | None, info], option.shown_default
        show_parameters(function, parameters)
        return function

    return decorate
