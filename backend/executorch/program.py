"""Reads the outer program of a .pte file: an ET12 table, then segments of bulk data."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from backend.errors import InputError
from backend.executorch.calls import Call, Number, Program, Tensor, alias, constant, listed
from backend.executorch.flatbuffer import Table, part
from backend.executorch.vulkan_delegate import read_delegate

# The file's magic, the extended header's, and where the segments start.
HEADER = struct.Struct("<4x4s4s12xQ")
TYPES = {0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 11: "bool"}
TYPES |= {5: "float16", 6: "float32", 7: "float64"}
NULL, INT, BOOL, DOUBLE, TENSOR, STRING, INTS, DOUBLES, BOOLS, TENSORS, OPTIONALS = range(1, 12)
SCALARS = {INT: "q", DOUBLE: "d", BOOL: "?"}
LISTS = {DOUBLES: "d", BOOLS: "?"}
LISTS_OF_VALUES = {INTS: "q", TENSORS: "i", OPTIONALS: "i"}
KERNEL, DELEGATE, MOVE, JUMP, FREE = range(1, 6)
VULKAN = "VulkanBackend"
SEPARATE_WEIGHTS = "its weights are in a separate .ptd file. Export it with its weights inside"
Address = tuple[int, ...] | None  # in the memory that the file plans


def read_program(content: bytes) -> Program:
    if len(content) < HEADER.size or content[4:8] != b"ET12":
        raise InputError("not an ExecuTorch program: it lacks the ET12 mark")
    return _Reader(memoryview(content)).program()


class _Reader:
    def __init__(self, data: memoryview) -> None:
        _, extended, base = HEADER.unpack_from(data)
        self._root = root = Table(data)
        self._segments = [
            part(data, base + segment.number(0, "Q"), segment.number(1, "Q"))
            for segment in (root.tables(4) if extended == b"eh00" else ())
        ]
        self._addresses: dict[Tensor, Address] = {}
        self._named = {entry.text(0): entry.number(1, "I") for entry in root.tables(7)}

    def program(self) -> Program:
        method = self._method()
        values: list[Any] = []
        for entry in method.tables(2):
            values.append(self._value(entry.number(0, "B"), entry.table(1), values))
        operators, delegates = method.tables(6), method.tables(7)
        calls, other_backends = [], []
        for instruction in (entry for chain in method.tables(5) for entry in chain.tables(2)):
            kind, step = instruction.number(0, "B"), instruction.table(1)
            if kind == KERNEL:
                args = [values[at] for at in step.numbers(1, "i")]
                calls.append(_kernel_call(operators[step.number(0, "i")].text(0), args))
            elif kind == DELEGATE:
                delegate = delegates[step.number(0, "i")]
                if delegate.text(0) == VULKAN:
                    args = [values[at] for at in step.numbers(1, "i")]
                    calls += read_delegate(self._blob(delegate.table(1)), args, self._named_data)
                else:
                    other_backends.append(delegate.text(0))
            elif kind == MOVE:
                calls.append(alias(values[step.number(0, "i")], values[step.number(1, "i")]))
            elif kind != FREE:
                raise InputError("it has control flow (cond, map or a loop), which does not run")
        # Export fixes the value of an input that is not a tensor.
        inputs, outputs = (
            [values[at] for at in method.numbers(field, "i") if isinstance(values[at], Tensor)]
            for field in (3, 4)
        )
        return Program(inputs, outputs, self._with_views(inputs, calls, outputs), other_backends)

    def _with_views(
        self, inputs: list[Tensor], calls: list[Call], outputs: list[Tensor]
    ) -> list[Call]:
        """A view has no instruction. It is a tensor that lies where another was last written."""
        written: set[Tensor] = set()
        latest: dict[Address, Tensor] = {}
        complete = []
        for call in (alias(None, inputs), *calls, alias(outputs, None)):
            for tensor in _tensors(call.args):
                address = self._addresses.get(tensor)
                if tensor not in written and address in latest:
                    complete.append(Call("aten", "view_copy", [latest[address]], tensor))
                    written.add(tensor)
            complete.append(call)
            for tensor in _tensors([call.result]):
                written.add(tensor)
                if tensor in self._addresses:
                    latest[self._addresses[tensor]] = tensor
        return complete[1:-1]

    def _method(self) -> Table:
        methods = {method.text(0): method for method in self._root.tables(1)}
        if "forward" not in methods and len(methods) != 1:
            raise InputError(f"it has no forward method, only {', '.join(methods) or 'none'}")
        return methods.get("forward") or methods.popitem()[1]

    def _value(self, kind: int, table: Table, earlier: list[Any]) -> Any:
        if kind in SCALARS:
            return Number(table.number(0, SCALARS[kind]))
        if kind in LISTS:
            return table.numbers(0, LISTS[kind])
        if kind in LISTS_OF_VALUES:
            places = table.numbers(0, LISTS_OF_VALUES[kind])
            return listed([earlier[at] if at >= 0 else None for at in places])
        if kind == TENSOR:
            return self._tensor(table)
        if kind == STRING:
            return table.text(0)
        if kind != NULL:
            raise ValueError(f"it has a value of the unknown kind {kind}")
        return None

    def _tensor(self, table: Table) -> Tensor:
        code, shape = table.number(0, "b"), tuple(table.numbers(2, "i"))
        if code not in TYPES:
            raise InputError(f"it has tensors of scalar type {code}, such as bfloat16 or quantized")
        if table.has(9) and table.table(9).number(2, "b"):
            raise InputError(SEPARATE_WEIGHTS)
        tensor, index = Tensor(shape, np.dtype(TYPES[code])), table.number(5, "I")
        if table.has(6):
            self._addresses[tensor] = tuple(table.table(6).number(f, "I") for f in range(3))
        elif index:
            order = table.numbers(3, "B")  # its dimensions as they lie in memory
            stored = constant(self._constant(index), tuple(shape[d] for d in order), tensor.dtype)
            tensor.data = stored.transpose(np.argsort(order))
        return tensor

    def _constant(self, index: int) -> memoryview:
        if self._root.has(5) and (offsets := self._root.table(5).numbers(1, "Q")):
            return self._segments[self._root.table(5).number(0, "I")][offsets[index] :]
        return self._root.tables(2)[index].blob(0)

    def _blob(self, reference: Table) -> memoryview:
        in_segment, index = reference.number(0, "b"), reference.number(1, "I")
        return self._segments[index] if in_segment else self._root.tables(3)[index].blob(0)

    def _named_data(self, key: str) -> memoryview:
        if key not in self._named:
            raise InputError(SEPARATE_WEIGHTS)
        return self._segments[self._named[key]]


def _tensors(values: list[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, list):
            yield from _tensors(value)
        elif isinstance(value, Tensor):
            yield value


def _kernel_call(name: str, args: list[Any]) -> Call:
    """Kernels are out variants: after their own arguments come the outputs, then the result."""
    *given, result = args
    written = [result, *result] if isinstance(result, list) else [result]
    while given and given[-1] in written:
        given.pop()
    namespace, _, op = name.partition("::")
    return Call(namespace, op, given, result)
