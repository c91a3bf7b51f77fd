"""Checks the headers of numpy's files before reading them, since one can claim any size."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from backend.errors import InputError
from backend.user_files import check_file

HOW_TO_SAVE = "Write it with numpy.savez(FILE, NAME=array), one array for each input."
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Header:
    name: str
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read_header(file: IO[bytes], name: str, length: int) -> Header:
    """Of an .npy file of this length. Raises ValueError."""
    short = npy.read_magic(file) == (1, 0)
    read = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
    try:
        header = Header(name, *read(file))
    except (TokenError, SyntaxError, TypeError, RecursionError):
        raise ValueError(f"the header of '{name}' is damaged") from None
    if header.dtype.hasobject:
        raise ValueError(f"'{name}' holds Python objects, which are never unpickled")
    if min(header.shape, default=0) < 0 or file.tell() + header.size > length:
        raise ValueError(f"'{name}' is cut short, or its shape is damaged")
    return header


@contextmanager
def open_npz(npz: Path) -> Iterator[zipfile.ZipFile]:
    """Turns whatever goes wrong with the file into a message."""
    try:
        check_file(npz)
        with zipfile.ZipFile(npz) as archive:
            yield archive
    except OSError as error:
        raise InputError(f"Cannot read '{npz}': {error.strerror or error}.") from error
    except ZIP_ERRORS as error:
        raise InputError(f"'{npz}' is not a readable .npz file. {HOW_TO_SAVE}") from error
    except ValueError as error:
        raise InputError(f"'{npz}' does not hold plain arrays ({error}). {HOW_TO_SAVE}") from error


@contextmanager
def open_array(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Header, IO[bytes]]]:
    """The array's header, and its file, positioned at the first value."""
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as file:
        yield read_header(file, name, member.file_size), file


def npz_headers(npz: Path) -> dict[str, Header]:
    headers = {}
    with open_npz(npz) as archive:
        for member in archive.namelist():
            if not member.endswith(".npy"):
                raise InputError(
                    f"'{npz}' is a zip archive of other files than arrays. {HOW_TO_SAVE}"
                )
            with open_array(archive, member.removesuffix(".npy")) as (header, _):
                headers[header.name] = header
    return headers
