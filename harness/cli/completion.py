"""What the Tab key offers for each option. Where that is nothing, the shell offers files."""

from collections.abc import Callable, Iterable
from glob import escape, iglob
from typing import Any

from backend.recipe import PRECISIONS, STORAGES, TILINGS
from harness.datasets.choice import INTERPOLATIONS, PRESETS

Completer = Callable[[str], list[str]]
RUNS = ("latest", "previous")


def _one_of(values: Iterable[str]) -> Completer:
    return lambda incomplete: [value for value in values if value.startswith(incomplete)]


def _list_of(values: Iterable[str]) -> Completer:
    def complete(incomplete: str) -> list[str]:
        *chosen, last = incomplete.split(",")
        rest = (value for value in values if value not in chosen)
        return [",".join([*chosen, value]) for value in _one_of(rest)(last)]

    return complete


def _profiles(incomplete: str) -> list[str]:
    from device_profiles import all_profiles

    return _one_of(profile.name for profile in all_profiles())(incomplete)


def _devices(incomplete: str) -> list[str]:
    """No serials: a key press should not start an adb server."""
    return _one_of(("host", "all"))(incomplete) + _profiles(incomplete)


def _models(incomplete: str) -> list[str]:
    if not incomplete or any(iglob(escape(incomplete) + "*")):  # noqa: PTH207, as it may be absolute
        return []
    from harness.models import BUILTIN

    return _one_of(BUILTIN)(incomplete)


# By a parameter's name, or by its command's and its own where commands differ.
COMPLETERS: dict[str, Completer] = {
    "models": _models,
    "diagnose model": _models,
    "device": _devices,
    "history device": _profiles,
    "profile": _profiles,
    "profiles name": _profiles,
    "precision": _list_of(PRECISIONS),
    "storage": _list_of(STORAGES),
    "tiling": _list_of(TILINGS),
    "robust": _list_of(("on", "off")),
    "workgroup": _list_of(("32", "64", "128", "256")),
    "preprocess": _one_of(PRESETS),
    "interpolation": _one_of(INTERPOLATIONS),
    "run": _one_of(RUNS),
    "compare a": _one_of((*PRECISIONS, *STORAGES, *RUNS)),
    "compare b": _one_of((*PRECISIONS, *STORAGES, *RUNS)),
}


def add_completion(command: str, function: Any) -> None:
    """Each parameter gets one, since some releases of Typer would otherwise hide the files."""
    for name, annotation in function.__annotations__.items():
        for parameter in getattr(annotation, "__metadata__", ()):
            usual = COMPLETERS.get(name, _one_of(()))
            parameter.autocompletion = COMPLETERS.get(f"{command} {name}", usual)
