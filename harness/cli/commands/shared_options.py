"""Options that several commands take, each described once."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.request.options import options_of
from harness.request.schema import show_parameters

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
Json = Annotated[
    bool, typer.Option("--json", help="Put one JSON object on stdout, and all else on stderr.")
]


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
