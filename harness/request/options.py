"""The choices of a run, checked before any work starts. The CLI and Python share them."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from backend.errors import InputError
from backend.recipe import PRECISIONS, STORAGES, TILINGS
from backend.suggestions import did_you_mean
from backend.user_files import check_text
from harness.measuring.budget import QUICK, Budget

if TYPE_CHECKING:
    from harness.datasets import Dataset
    from harness.subjects.cases import Kind

Value = TypeVar("Value")
# One value, a comma list, or several of either.
Choice = str | int | Iterable[str | int] | None
PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike] | None
Shapes = dict[str, tuple[int, ...]]

BUILTIN = "builtin"  # our own shaders, or our own backend
DEFAULT_RESULTS = Path("bench-results")
DEFAULT_TUNINGS = Path("bench-tunings")
DEFAULT_MAX_WAIT_S = 300.0
MOST_VARIANTS = 1000
MOST_DIGITS = 9  # in a size


@dataclass(frozen=True)
class Axes:
    """The values asked for on each axis. An empty one is left to the profile."""

    precision: tuple[str, ...] = ()
    storage: tuple[str, ...] = ()
    workgroup: tuple[int, ...] = ()
    tiling: tuple[str, ...] = ()
    robust: tuple[str, ...] = ()
    emulate_mediump: bool = False
    precise: tuple[str, ...] = ()  # not an axis: the nodes that half variants keep in fp32
    shaders: tuple[Path | None, ...] = (None,)  # None is BUILTIN
    runtime: tuple[Path | None, ...] = (None,)


@dataclass(frozen=True)
class Options:
    models: tuple[str, ...]  # empty for all the built-in ones
    axes: Axes
    budget: Budget
    device: str | None = None
    profile: str | None = None
    input: Path | None = None
    shapes: tuple[Shapes, ...] = ({},)
    save_outputs: Path | None = None
    results: Path = DEFAULT_RESULTS
    quick: bool = False
    max_error: float | None = None
    max_wait_s: float = DEFAULT_MAX_WAIT_S
    sustained_minutes: float | None = None
    dataset: "Dataset | None" = None
    tunings: Path | None = None  # their folder, which need not exist
    extra_kinds: tuple["Kind", ...] = ()  # more cases for each model, such as a nightly's control

    def __post_init__(self) -> None:
        for stored in (*self.models, self.profile, self.input, self.save_outputs):
            check_text(str(stored))
        positive = {"--max-error": self.max_error, "--sustained": self.sustained_minutes}
        for option, value in positive.items():
            if value is not None:
                _require_positive(option, value)
        if not 0 <= self.max_wait_s < math.inf:
            raise InputError(f"--max-wait takes 0 or more seconds, not {self.max_wait_s:g}.")


def parse_axes(
    precision: Choice = None,
    storage: Choice = None,
    workgroup: Choice = None,
    tiling: Choice = None,
    robust: Choice = None,
    emulate_mediump: bool = False,
    precise: str | Iterable[str] | None = None,
    shaders: Paths = None,
    runtime: Paths = None,
) -> Axes:
    axes = Axes(
        _values(precision, _one_of("--precision", PRECISIONS)),
        _values(storage, _one_of("--storage", STORAGES)),
        _values(workgroup, _workgroup),
        _values(tiling, _one_of("--tiling", TILINGS)),
        _values(robust, _one_of("--robust", ("on", "off"))),
        emulate_mediump,
        (precise,) if isinstance(precise, str) else tuple(precise or ()),
        _paths("--shaders", shaders),
        _paths("--runtime", runtime),
    )
    lists = axes.precision, axes.storage, axes.workgroup, axes.tiling, axes.robust, axes.shaders
    if (count := math.prod(len(values) or 1 for values in lists)) > MOST_VARIANTS:
        raise InputError(f"These lists multiply to {count} variants. The most is {MOST_VARIANTS}.")
    if any(axes.shaders) and None not in axes.runtime:
        raise InputError("--shaders is for our own backend, so add builtin to --runtime.")
    if emulate_mediump and axes.precision and not {"mediump", "lowp"} & set(axes.precision):
        raise InputError("--emulate-mediump needs mediump or lowp among the --precision values.")
    return axes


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


def parse_budget(quick: bool, seconds: float | None, processes: int | None) -> Budget:
    budget = QUICK if quick else Budget()
    if seconds is not None:
        budget = replace(budget, seconds=_require_positive("--seconds", seconds))
    if processes is not None:
        most = int(_require_positive("--processes", processes))
        budget = replace(budget, processes=most, processes_asked=True)
    return budget


def parse_tunings(folder: PathLike | None, untuned: bool) -> Path | None:
    if folder is None:
        return None if untuned else DEFAULT_TUNINGS
    if untuned:
        raise InputError("Give --tunings or --untuned, not both.")
    if not Path(folder).is_dir():
        raise InputError(f"--tunings takes a folder, and {folder} is not one.")
    return Path(folder)


def _require_positive(option: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise InputError(f"{option} takes a number above 0.")
    return value


def _items(choice: Choice) -> list[str]:
    if choice is None:
        return []
    items = [choice] if isinstance(choice, str | int) else choice
    return [part.strip() for item in items for part in _text(item).split(",")]


def _paths(option: str, given: Paths) -> tuple[Path | None, ...]:
    """A comma list, unless the whole of it is a path that exists."""
    items = [given] if isinstance(given, str | os.PathLike) else given or ()
    paths: dict[str, Path | None] = {}
    for text in (os.fspath(item) for item in items):
        for part in [text] if os.path.lexists(text) else _items(text):
            if not part:
                raise InputError(f"{option} has an empty item in '{text}'.")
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


def _values(choice: Choice, parse: Callable[[str], Value]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(parse(item) for item in _items(choice)))


def _one_of(option: str, allowed: Sequence[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text in allowed:
            return text
        hint = did_you_mean(text.lower(), allowed)
        raise InputError(f"{option} takes {', '.join(allowed)}, not '{text}'.{hint}")

    return parse


def _is_size(text: str) -> bool:
    return text.isdecimal() and len(text) <= MOST_DIGITS and int(text) > 0


def _workgroup(text: str) -> int:
    if not _is_size(text):
        raise InputError(f"--workgroup takes whole numbers such as 32,64,128, not '{text}'.")
    return int(text)
