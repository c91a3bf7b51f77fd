"""The kinds of value that options take, each with its check."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from backend.errors import InputError
from backend.suggestions import did_you_mean
from backend.user_files import check_text
from harness.request import completion
from harness.request.schema import ValueType

# One value, a comma list, or several of either.
CommaList = str | int | Iterable[str | int] | None
PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike] | None
Shapes = dict[str, tuple[int, ...]]

BUILTIN = "builtin"  # our own shaders, or our own backend
MOST_DIGITS = 9  # in a size


def parse_shapes(given: str | Iterable[str] | None) -> tuple[Shapes, ...]:
    """The points of a sweep, from `NAME=1x128` texts.

    Inputs sweep together, as tokens and their mask must: the n-th shape of each is the n-th point,
    and an input given once keeps that shape throughout.
    """
    by_name: dict[str, list[tuple[int, ...]]] = {}
    for text in _items(given):
        name, _, sizes = text.rpartition("=")
        sides = sizes.lower().split("x")
        if not name or not all(map(_is_size, sides)):
            raise InputError(f"--shape takes NAME=1x3x224x224, with sizes from 1, not '{text}'.")
        by_name.setdefault(name, []).append(tuple(map(int, sides)))
    length = max(map(len, by_name.values()), default=1)
    if any(len(shapes) not in (1, length) for shapes in by_name.values()):
        counts = ", ".join(f"{name} has {len(shapes)}" for name, shapes in by_name.items())
        raise InputError(f"--shape sweeps inputs together, so each needs 1 or {length}: {counts}.")
    points = [
        tuple((name, shapes[point % len(shapes)]) for name, shapes in by_name.items())
        for point in range(length)
    ]
    return tuple(dict(point) for point in dict.fromkeys(points))


def shape_text(shapes: Mapping[str, tuple[int, ...]]) -> str:
    return ",".join(f"{name}={'x'.join(map(str, shape))}" for name, shape in shapes.items())


def as_text(given: PathLike) -> str:
    check_text(text := os.fspath(given))
    return text


def _positive(flag: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise InputError(f"{flag} takes a number above 0.")
    return value


def _repetitions(flag: str, value: int) -> int:
    if value < 1:
        raise InputError("--repeats and --loads take 1 or more.")
    return value


def _items(choice: CommaList) -> list[str]:
    if choice is None:
        return []
    items = [choice] if isinstance(choice, str | int) else choice
    return [part.strip() for item in items for part in _text(item).split(",")]


def _paths(flag: str, given: Paths) -> tuple[Path | None, ...]:
    """A comma list, unless the whole of it is a path that exists."""
    items = [given] if isinstance(given, str | os.PathLike) else given or ()
    paths: dict[str, Path | None] = {}
    for text in (os.fspath(item) for item in items):
        for part in [text] if os.path.lexists(text) else _items(text):
            if not part:
                raise InputError(f"{flag} has an empty item in '{text}'.")
            if part == BUILTIN:
                paths[BUILTIN] = None
            else:
                path = Path(os.path.expanduser(part))  # noqa: PTH111, as Path's raises for ~nobody
                paths.setdefault(os.path.realpath(path), path)
    return tuple(paths.values()) or (None,)


def _text(item: str | int) -> str:
    if isinstance(item, bool):
        return "on" if item else "off"
    return str(item)


def _is_size(text: str) -> bool:
    return text.isdecimal() and len(text) <= MOST_DIGITS and int(text) > 0


def _workgroup(flag: str, text: str) -> int:
    if not _is_size(text):
        raise InputError(f"{flag} takes whole numbers such as 32,64,128, not '{text}'.")
    return int(text)


def _comma_list(parse_item: Callable[[str, str], Any], offered: Sequence[str]) -> ValueType:
    """Typed as a list, so that a repeated option adds to it and does not silently replace it."""

    def parse(flag: str, given: CommaList) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(parse_item(flag, item) for item in _items(given)))

    return ValueType(list[str], parse, CommaList, list[Any], complete=completion.list_of(offered))


def list_of(allowed: Sequence[str]) -> ValueType:
    def parse(flag: str, text: str) -> str:
        if text in allowed:
            return text
        hint = did_you_mean(text.lower(), allowed)
        raise InputError(f"{flag} takes {', '.join(allowed)}, not '{text}'.{hint}")

    return _comma_list(parse, allowed)


def from_zero(unit: str = "") -> ValueType:
    def parse(flag: str, value: float) -> float:
        if not 0 <= value < math.inf:
            raise InputError(f"{flag} takes 0 or more{unit and f' {unit}'}, not {value:g}.")
        return value

    return ValueType(float, parse, limits={"ge": 0})


def repetitions(most: int | None = None) -> ValueType:
    return ValueType(int, _repetitions, typer={"min": 1, "max": most})


FLAG = ValueType(bool)
POSITIVE = ValueType(float, _positive, limits={"gt": 0})
POSITIVE_INT = replace(POSITIVE, typed=int, parse=lambda flag, given: int(_positive(flag, given)))
PATH = ValueType(Path, lambda _, given: Path(given), PathLike, str, is_path=bool)
STORED_PATH = replace(PATH, parse=lambda _, given: Path(as_text(given)))  # results name it
PATHS = ValueType(list[str], _paths, Paths, is_path=lambda text: text != BUILTIN)
NAMES = ValueType(
    list[str],
    lambda _, given: tuple(dict.fromkeys([given] if isinstance(given, str) else given)),
    Iterable[str],
)
SHAPES = replace(NAMES, parse=lambda _, given: parse_shapes(given))
WORKGROUPS = _comma_list(_workgroup, ("32", "64", "128", "256"))
DEVICE = ValueType(str, complete=completion.devices)
PROFILE = ValueType(
    str,
    lambda _, given: as_text(given),
    PathLike,
    complete=completion.profiles,
    is_path=lambda text: text.lower().endswith(".toml"),
)
