"""Reads FlatBuffers through a schema that is declared in Python, with every range checked.

A format subclasses FlatTable for each table, and declares only the fields that it reads:

    class Segment(FlatTable):
        offset = number(0, "Q")

A field's slot is its place in the format's .fbs file, from 0. A code is the struct module's.
Damaged data raises ValueError, TypeError or struct.error.
"""

import struct
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import flatbuffers
import numpy as np


class FlatTable:
    def __init__(self, data: memoryview, position: int | None = None) -> None:
        """With no position, the root table."""
        self._data = data
        (root,) = struct.unpack_from("<I", data)
        self._table = flatbuffers.Table(data, root if position is None else position)

    def _offset(self, slot: int) -> int:
        """0 if the field is absent."""
        return self._table.Offset(4 + 2 * slot)

    def _vector(self, slot: int) -> tuple[int, int]:
        at = self._offset(slot)
        return (self._table.Vector(at), self._table.VectorLen(at)) if at else (0, 0)


Value = TypeVar("Value")
Child = TypeVar("Child", bound=FlatTable)


class FlatField(Generic[Value]):
    """It is read from the data each time that it is asked for."""

    def __init__(self, read: Callable[[FlatTable], Value]) -> None:
        self.read = read

    def __get__(self, owner: FlatTable, _: type | None = None) -> Value:
        return self.read(owner)


def number(slot: int, code: str, default: float = 0) -> FlatField[Any]:
    def read(owner: FlatTable) -> Any:
        if not (at := owner._offset(slot)):
            return default
        return struct.unpack_from(f"<{code}", owner._data, owner._table.Pos + at)[0]

    return FlatField(read)


def numbers(slot: int, code: str) -> FlatField[list[Any]]:
    def read(owner: FlatTable) -> list[Any]:
        start, count = owner._vector(slot)
        return np.frombuffer(owner._data, f"<{code}", count, start).tolist()

    return FlatField(read)


def blob(slot: int) -> FlatField[memoryview]:
    """A vector of bytes, which is not copied."""
    return FlatField(lambda owner: part(owner._data, *owner._vector(slot)))


def text(slot: int) -> FlatField[str]:
    return FlatField(lambda owner: str(blob(slot).read(owner), "utf-8"))


def table(slot: int, kind: type[Child]) -> FlatField[Child]:
    def read(owner: FlatTable) -> Child:
        if not (at := owner._offset(slot)):
            raise ValueError("a table is missing")
        return kind(owner._data, owner._table.Indirect(owner._table.Pos + at))

    return FlatField(read)


def optional_table(slot: int, kind: type[Child]) -> FlatField[Child | None]:
    return FlatField(lambda owner: table(slot, kind).read(owner) if owner._offset(slot) else None)


def tables(slot: int, kind: type[Child]) -> FlatField[list[Child]]:
    def read(owner: FlatTable) -> list[Child]:
        start, count = owner._vector(slot)
        part(owner._data, start, 4 * count)
        return [kind(owner._data, owner._table.Indirect(start + 4 * i)) for i in range(count)]

    return FlatField(read)


def union(slot: int, kinds: Mapping[int, type[FlatTable]]) -> FlatField[FlatTable]:
    """It takes two slots: the number of its member's kind, counted from 1, then the member."""

    def read(owner: FlatTable) -> FlatTable:
        if (kind := number(slot, "B").read(owner)) not in kinds:
            raise ValueError(f"it has a value of the unknown kind {kind}")
        return table(slot + 1, kinds[kind]).read(owner)

    return FlatField(read)


def part(data: memoryview, start: int, size: int) -> memoryview:
    if start + size > len(data):
        raise ValueError("it points past its own end")
    return data[start : start + size]
