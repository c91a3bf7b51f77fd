"""Reads a Vulkan delegate: a header, a VkGraph table, and perhaps its constants."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backend.executorch.calls import Call, Number, Tensor, alias, constant, listed
from backend.executorch.flatbuffer import Table, part

# The magic; then where the table lies and its size; then the same of the constants.
HEADER = struct.Struct("<4x4s2xIIIQ")
TYPES = ("bool", "uint8", "int8", "int32", "float16", "float32", "float64", "int64")
NULL, INT, DOUBLE, BOOL, TENSOR, INTS, DOUBLES, BOOLS, VALUES, STRING, SYMBOL = range(1, 12)
SCALARS = {INT: "q", DOUBLE: "d", BOOL: "?"}
LISTS = {INTS: "q", DOUBLES: "d", BOOLS: "?"}


def read_delegate(
    blob: memoryview, args: Sequence[Any], named: Callable[[str], memoryview]
) -> list[Call]:
    """`args` are the outer program's values: the delegate's inputs, then its outputs."""
    magic, start, size, constants_start, constants_size = HEADER.unpack_from(blob)
    if magic != b"VH00":
        raise ValueError("a Vulkan delegate has no header")
    graph, own = Table(part(blob, start, size)), part(blob, constants_start, constants_size)
    constants = [
        named(entry.text(2))
        if entry.text(2)
        else part(own, *(entry.number(f, "Q") for f in (0, 1)))
        for entry in graph.tables(5)
    ]
    values: list[Any] = []
    for entry in graph.tables(2):
        values.append(_value(entry.number(0, "B"), entry.table(1), values, constants))
    inputs, outputs = ([values[at] for at in graph.numbers(field, "I")] for field in (3, 4))
    if len(args) != len(inputs) + len(outputs):
        raise ValueError("a Vulkan delegate is called with the wrong number of values")
    calls = [alias(outer, inner) for outer, inner in zip(args, inputs, strict=False)]
    for entry in graph.tables(1):
        *given, result = (values[at] for at in entry.numbers(2, "i"))
        namespace, _, rest = entry.text(1).partition(".")
        if "." not in rest:  # sym_size.int, or Python's own add or mul
            namespace, rest = "aten", namespace
        calls.append(Call(namespace, rest.partition(".")[0], given, result))
    return calls + [alias(*pair) for pair in zip(outputs, args[len(inputs) :], strict=True)]


def _value(kind: int, table: Table, earlier: list[Any], constants: list[memoryview]) -> Any:
    if kind in SCALARS:
        value = table.number(0, SCALARS[kind])
        # A delegate keeps one value for both 1 and 1.0, so a number of groups may be a double.
        return int(value) if kind == DOUBLE and abs(value) < 2**31 and value % 1 == 0 else value
    if kind in LISTS:
        return table.numbers(0, LISTS[kind])
    if kind == TENSOR:
        shape, dtype = tuple(table.numbers(1, "I")), np.dtype(TYPES[table.number(0, "B")])
        index = table.number(2, "i")
        return Tensor(
            shape, dtype, constant(constants[index], shape, dtype) if index >= 0 else None
        )
    if kind == VALUES:
        return listed([earlier[at] for at in table.numbers(0, "i")])
    if kind == STRING:
        return table.text(0)
    if kind == SYMBOL:
        return Number(table.number(0, "i"))
    if kind != NULL:
        raise ValueError(f"a Vulkan delegate has a value of the unknown kind {kind}")
    return None
