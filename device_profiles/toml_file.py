"""Reads a user's TOML file: a profile, or any other that names one."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from backend.user_files import MIB, check_file

LARGEST = MIB
DEEPEST = 32
# Looked for before parsing, since tomllib takes time and memory in the square of a key's parts.
DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{DEEPEST}}}"""
)
TOO_DEEP = f"it nests more than {DEEPEST} deep"


def read_toml(path: Path, what: str, failure: type[Exception]) -> dict[str, Any]:
    """Raises `failure`, with a message that calls the file a `what`."""
    try:
        check_file(path, LARGEST)
        text = path.read_text(encoding="utf-8-sig")
        if DEEP_KEY.search(text):
            raise ValueError(TOO_DEEP)
        content = tomllib.loads(text)
        _check(content, "", 0)
        return content
    except UnicodeDecodeError:
        raise failure(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise failure(f"{path} is not valid TOML: {error}.") from None
    except OSError as error:
        cause = error.strerror
    except ValueError as error:
        cause = str(error).partition(";")[0]  # without Python's advice about long numbers
    except RecursionError:
        cause = TOO_DEEP
    raise failure(f"Cannot read the {what} {path}: {cause}.")


def named_path(folder: Path, text: str) -> Path:
    """A path that a file in this folder names."""
    return folder / os.path.expanduser(text)  # noqa: PTH111, as Path's raises for ~nobody


def _check(value: Any, key: str, depth: int) -> None:
    """TOML allows some values that no path, command or stored column can hold."""
    if depth > DEEPEST:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        for name, item in value.items():
            _check(item, name, depth + 1)
    elif isinstance(value, list):
        for item in value:
            _check(item, key, depth + 1)
    elif isinstance(value, str) and "\0" in value:
        raise ValueError(f"{key} holds a NUL character")
    elif isinstance(value, int) and abs(value) >= 1 << 63:
        raise ValueError(f"{key} does not fit in 64 bits")
