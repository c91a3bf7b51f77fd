"""Finds the weights that a program keeps outside itself, in the .ptd files beside it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from backend.errors import InputError
from backend.executorch import schema
from backend.user_files import LARGEST_MODEL, MIB, check_file

# The file's magic, the extended header's, the table's offset and size, and the segments' start.
HEADER = struct.Struct("<4x4s4s4xQQQ")
LARGEST_TABLE = 16 * MIB


@dataclass(frozen=True)
class Segment:
    file: Path
    start: int
    size: int


Segments = dict[str, list[Segment]]  # by key


class WeightFiles:
    """A program names its weights, but not their files. The one of its own name is asked first."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self._data: dict[Segment, bytes] = {}
        self._total = 0

    @property
    def used(self) -> list[Path]:
        return sorted({segment.file for segment in self._data})

    def read(self, key: str) -> memoryview:
        if not (found := self._own.get(key) or self._beside.get(key)):
            raise InputError(
                f"its weight '{key}' is in a separate file, and no .ptd file beside it has it"
            )
        first, *others = found
        for other in others:
            if self._read(other) != self._read(first):
                raise InputError(
                    f"{first.file.name} and {other.file.name} differ in its weight '{key}'. Name "
                    f"the right one {self._program.stem}.ptd, or give each model a folder"
                )
        return memoryview(self._read(first))

    @cached_property
    def _own(self) -> Segments:
        file = self._program.with_suffix(".ptd")
        return _segments([file] if file.exists() else [])

    @cached_property
    def _beside(self) -> Segments:
        return _segments(files_beside(self._program))

    def _read(self, segment: Segment) -> bytes:
        if segment not in self._data:
            self._total += segment.size
            if self._total >= LARGEST_MODEL:
                raise InputError("its weights in .ptd files must be under 2 GiB together")
            with _naming(segment.file), segment.file.open("rb") as content:
                content.seek(segment.start)
                self._data[segment] = content.read(segment.size)
        return self._data[segment]


def files_beside(program: Path) -> list[Path]:
    return sorted(program.parent.glob("*.ptd"))


def _segments(files: list[Path]) -> Segments:
    found: Segments = {}
    for file in files:
        with _naming(file):
            for key, segment in _table(file).items():
                found.setdefault(key, []).append(segment)
    return found


def _table(file: Path) -> dict[str, Segment]:
    check_file(file, LARGEST_MODEL)
    with file.open("rb") as content:
        magic, extended, start, size, base = HEADER.unpack(content.read(HEADER.size))
        if (magic, extended) != (b"FT01", b"FH01"):
            raise ValueError("it lacks the FT01 mark")
        if start + size >= LARGEST_TABLE:
            raise ValueError("its table of contents must be under 16 MiB")
        content.seek(0)
        root = schema.WeightsRoot(memoryview(content.read(start + size)))
    segments = [Segment(file, base + entry.offset, entry.size) for entry in root.segments]
    if max((s.start + s.size for s in segments), default=0) > file.stat().st_size:
        raise ValueError("it points past its own end")
    return {entry.key: segments[entry.segment_index] for entry in root.named_data}


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {file.name}: {error.strerror}") from None
    except (struct.error, ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"{file.name} is not a valid file of weights, or is cut short ({error})"
        ) from None
