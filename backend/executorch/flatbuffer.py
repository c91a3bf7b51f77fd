"""Reads FlatBuffers tables by field number, so that no code has to be generated from a schema."""

import struct
from typing import Any

import flatbuffers
import numpy as np


class Table:
    """A field's number is its place in the schema, from 0. A union takes two: its kind, then it."""

    def __init__(self, data: memoryview, position: int | None = None) -> None:
        """With no position, the root table."""
        self._data = data
        (root,) = struct.unpack_from("<I", data)
        self._table = flatbuffers.Table(data, root if position is None else position)

    def number(self, field: int, code: str) -> Any:
        """`code` is the struct module's. The fields that we read all default to zero."""
        at = self._offset(field)
        return struct.unpack_from(f"<{code}", self._data, self._table.Pos + at)[0] if at else 0

    def numbers(self, field: int, code: str) -> list[Any]:
        start, count = self._vector(field)
        return np.frombuffer(self._data, f"<{code}", count, start).tolist()

    def blob(self, field: int) -> memoryview:
        return part(self._data, *self._vector(field))

    def text(self, field: int) -> str:
        return str(self.blob(field), "utf-8")

    def has(self, field: int) -> bool:
        return bool(self._offset(field))

    def table(self, field: int) -> "Table":
        if not self.has(field):
            raise ValueError("a table is missing")
        return Table(self._data, self._table.Indirect(self._table.Pos + self._offset(field)))

    def tables(self, field: int) -> list["Table"]:
        start, count = self._vector(field)
        part(self._data, start, 4 * count)
        return [Table(self._data, self._table.Indirect(start + 4 * i)) for i in range(count)]

    def _offset(self, field: int) -> int:
        return self._table.Offset(4 + 2 * field)

    def _vector(self, field: int) -> tuple[int, int]:
        at = self._offset(field)
        return (self._table.Vector(at), self._table.VectorLen(at)) if at else (0, 0)


def part(data: memoryview, start: int, size: int) -> memoryview:
    if start + size > len(data):
        raise ValueError("it points past its own end")
    return data[start : start + size]
