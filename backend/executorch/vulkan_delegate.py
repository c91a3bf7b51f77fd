"""Reads a Vulkan delegate: a header, a VkGraph table, and perhaps its constants."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backend.executorch import schema
from backend.executorch.calls import AtenCall, Number, PteTensor, alias, constant, listed
from backend.flatbuffer import FlatTable, part

# The magic, the graph's offset and size, and the constants' offset and size.
HEADER = struct.Struct("<4x4s2xIIIQ")
TYPES = ("bool", "uint8", "int8", "int32", "float16", "float32", "float64", "int64")


def read_delegate(
    blob: memoryview, args: Sequence[Any], named: Callable[[str], memoryview]
) -> list[AtenCall]:
    """`args` are the outer program's values: the delegate's inputs, then its outputs."""
    magic, start, size, constants_start, constants_size = HEADER.unpack_from(blob)
    if magic != b"VH00":
        raise ValueError("a Vulkan delegate has no header")
    graph = schema.VulkanGraph(part(blob, start, size))
    own = part(blob, constants_start, constants_size)
    constants = [
        named(entry.key) if entry.key else part(own, entry.offset, entry.size)
        for entry in graph.constants
    ]
    values: list[Any] = []
    for entry in graph.values:
        values.append(_value(entry.member, values, constants))
    inputs, outputs = ([values[at] for at in places] for places in (graph.inputs, graph.outputs))
    if len(args) != len(inputs) + len(outputs):
        raise ValueError("a Vulkan delegate is called with the wrong number of values")
    calls = [alias(outer, inner) for outer, inner in zip(args, inputs, strict=False)]
    for call in graph.calls:
        *given, result = (values[at] for at in call.args)
        namespace, _, rest = call.name.partition(".")
        if "." not in rest:  # sym_size.int, or Python's own add or mul
            namespace, rest = "aten", namespace
        calls.append(AtenCall(namespace, rest.partition(".")[0], given, result))
    return calls + [alias(*pair) for pair in zip(outputs, args[len(inputs) :], strict=True)]


def _value(value: FlatTable, earlier: list[Any], constants: list[memoryview]) -> Any:
    match value:
        case schema.IntValue() | schema.BoolValue() | schema.StringValue():
            return value.value
        case schema.DoubleValue(value=double):
            # A delegate keeps one value for both 1 and 1.0, so a number of groups may be a double.
            return int(double) if abs(double) < 2**31 and double % 1 == 0 else double
        case schema.IntList() | schema.DoubleList() | schema.BoolList():
            return value.items
        case schema.VulkanTensor(constant_index=index):
            shape, dtype = tuple(value.dims), np.dtype(TYPES[value.datatype])
            data = constant(constants[index], shape, dtype) if index >= 0 else None
            return PteTensor(shape, dtype, data)
        case schema.ValueList():
            return listed([earlier[at] for at in value.places])
        case schema.SymbolicInt():
            return Number(value.value)
    return None
