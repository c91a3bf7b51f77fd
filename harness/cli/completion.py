"""What the Tab key offers for the parameters that harness.request does not declare."""

from glob import escape, iglob
from inspect import signature
from typing import Any

from backend.recipe import PRECISIONS, STORAGES
from harness.request.completion import Completer, devices, one_of, profiles

RUNS = ("latest", "previous")


def _models(incomplete: str) -> list[str]:
    if not incomplete or any(iglob(escape(incomplete) + "*")):  # noqa: PTH207, as it may be absolute
        return []
    from harness.models import BUILTIN

    return one_of(BUILTIN)(incomplete)


# By a parameter's name, or by its command's and its own where commands differ.
COMPLETERS: dict[str, Completer] = {
    "models": _models,
    "diagnose model": _models,
    "device": devices,
    "history device": profiles,
    "profiles name": profiles,
    "run": one_of(RUNS),
    "compare a": one_of((*PRECISIONS, *STORAGES, *RUNS)),
    "compare b": one_of((*PRECISIONS, *STORAGES, *RUNS)),
}


def add_completion(command: str, function: Any) -> None:
    """Each parameter gets one, since some releases of Typer would otherwise hide the files."""
    for name, parameter in signature(function).parameters.items():
        usual = parameter.default.autocompletion or COMPLETERS.get(name, one_of(()))
        parameter.default.autocompletion = COMPLETERS.get(f"{command} {name}", usual)
