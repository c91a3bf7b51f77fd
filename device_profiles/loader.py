"""Finding profile files, reading them and applying their inheritance."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from backend.suggestions import did_you_mean, nearest
from device_profiles.profile import GpuMatch, Limit, PhoneMatch, Profile, Setting
from device_profiles.toml_file import DEEPEST, named_path, read_toml

FOLDER = Path(__file__).parent
ROOT = FOLDER / "generic.toml"  # the parent of every profile that names none
DERIVED = ("name", "lineage", "source")  # these come from the files' names
KEYS = {
    "": ["inherits", *(key for key in Profile.model_fields if key not in DERIVED)],
    "phone": list(PhoneMatch.model_fields),
    "gpu": list(GpuMatch.model_fields),
    "limits": list(get_args(Limit)),
    "reasons": list(get_args(Setting)),
}


class ProfileError(Exception):
    """A profile is unknown, or its file is at fault. Exit status 2."""


def load_profile(name_or_path: str) -> Profile:
    """A built-in profile by name, however it is spaced or capitalised, or a user's TOML file."""
    return _load(_locate(name_or_path, Path()), children=())


def all_profiles() -> list[Profile]:
    return [_load(path, children=()) for path in _builtin().values()]


def nearest_names(name: str) -> list[str]:
    """The built-in profiles that `name` could be a misspelling of."""
    close = nearest(_plain(name), _builtin(), most=3)
    return [_builtin()[key].stem for key in close]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


@cache
def _builtin() -> dict[str, Path]:
    def naturally(path: Path) -> str:  # pixel9 comes before pixel10
        return re.sub(r"\d+", lambda number: number[0].zfill(4), path.stem)

    return {_plain(path.stem): path for path in sorted(FOLDER.glob("*.toml"), key=naturally)}


def _locate(name: str, folder: Path) -> Path:
    if _plain(name) in _builtin():
        return _builtin()[_plain(name)]
    path = named_path(folder, name)
    if path.suffix.lower() == ".toml" or os.path.isfile(path):  # noqa: PTH113, as Path's may raise
        return path
    close = nearest_names(name)
    guess = f" Did you mean {close[0]}?" if close else ""
    known = ", ".join(path.stem for path in _builtin().values())
    raise ProfileError(
        f"There is no profile named '{name}'.{guess} Give a .toml file or one of: {known}."
    )


def _load(path: Path, children: tuple[Path, ...]) -> Profile:
    own = _read(path)
    if len(children) > DEEPEST:
        raise ProfileError(f"{children[0]} inherits through more than {DEEPEST} profiles.")
    if path.resolve() in children:
        circle = " -> ".join(file.name for file in (*children, path))
        raise ProfileError(f"Profiles inherit in a circle: {circle}.")
    parent_name = own.pop("inherits", ROOT.stem)
    if not isinstance(parent_name, str):
        raise ProfileError(f"{path}: inherits must be one profile's name or path, in quotes.")
    inherited: dict[str, Any] = {}
    if path != ROOT:
        try:
            parent = _locate(parent_name, path.parent)
        except ProfileError as error:
            raise ProfileError(f"{path}: inherits: {error}") from None
        inherited = _load(parent, (*children, path.resolve())).model_dump()
    lineage = (path.stem, *inherited.get("lineage", ()))
    source = path.stem if path.parent == FOLDER else str(path.resolve())
    try:
        return Profile(**_merge(inherited, own), name=path.stem, lineage=lineage, source=source)
    except ValidationError as error:
        raise ProfileError(f"{path}: {'; '.join(map(_explain, error.errors()))}.") from None


def _read(path: Path) -> dict[str, Any]:
    content = read_toml(path, "profile", ProfileError)
    if not content:
        raise ProfileError(f'{path} is empty. A profile starts with, say, inherits = "pixel10".')
    for table in KEYS:
        entries = content.get(table, {}) if table else content
        if not isinstance(entries, dict):
            raise ProfileError(f"{path}: {table} must be a table, written [{table}].")
        _check_keys(path, table, entries)
    return content


def _check_keys(path: Path, table: str, keys: Iterable[str]) -> None:
    for key in keys:
        if key in KEYS[table]:
            continue
        if key in KEYS[""]:  # TOML gives a line added at the end of a file to its last table
            hint = " Move it above the first table."
        else:
            hint = did_you_mean(key.lower(), KEYS[table], f"The keys are {', '.join(KEYS[table])}.")
        where = f" in [{table}]" if table else ""
        raise ProfileError(f"{path}: unknown key '{key}'{where}.{hint}")


def _merge(parent: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    inherited = {key: value for key, value in parent.items() if key not in DERIVED}
    # The parent's reason for a setting does not explain the value that replaces it.
    inherited["reasons"] = {k: v for k, v in parent.get("reasons", {}).items() if k not in own}
    tables = {
        table: inherited.get(table, {}) | own.get(table, {})
        for table in ("gpu", "limits", "reasons")
    }
    return inherited | {"description": ""} | own | tables


def _explain(error: Any) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "value_error":
        return f"{where}.{error['ctx']['error']}"
    return f"{where} {error['msg'].removeprefix('Input ')}, not {error['input']!r}"
