"""Folders and files that a command writes for the user."""

import hashlib
import re
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from backend.errors import InputError

MAX_NAME_PART = 40  # characters, so that several parts fit in one file name


def make_folder(folder: Path, option: str) -> None:
    """Find out now, and not after minutes of measuring, that a folder cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder} ({option}): {error.strerror}.") from error


def name_part(text: str) -> str:
    """A model's or device's name as a part of a file name on any system."""
    return re.sub(r"[^\w-]+", "_", text)[-MAX_NAME_PART:]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As numpy.savez, which cannot take an array called `file` or `allow_pickle`."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
