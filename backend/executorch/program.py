"""Reads the outer program of a .pte file: an ET12 table, then segments of bulk data."""

import math
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from backend.errors import InputError
from backend.executorch import schema
from backend.executorch.calls import (
    AtenCall,
    Number,
    PteProgram,
    PteTensor,
    alias,
    constant,
    listed,
)
from backend.executorch.vulkan_delegate import read_delegate
from backend.flatbuffer import FlatTable, part
from backend.user_files import MOST_NODES

# The file's magic, the extended header's magic, and where the segments start.
HEADER = struct.Struct("<4x4s4s12xQ")
TYPES = {0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 11: "bool"}
TYPES |= {5: "float16", 6: "float32", 7: "float64"}
VULKAN = "VulkanBackend"
Weights = Callable[[str], memoryview]  # those outside the file, by key
Address = tuple[int, ...] | None  # in the memory that the file plans


def read_program(content: bytes, weights: Weights) -> PteProgram:
    if len(content) < HEADER.size or content[4:8] != b"ET12":
        raise ValueError("it lacks the ET12 mark")
    return _ProgramReader(memoryview(content), weights).program()


class _ProgramReader:
    def __init__(self, data: memoryview, weights: Weights) -> None:
        self._weights = weights
        _, extended, base = HEADER.unpack_from(data)
        self._root = root = schema.ProgramRoot(data)
        self._segments = [
            part(data, base + segment.offset, segment.size)
            for segment in (root.segments if extended == b"eh00" else ())
        ]
        self._addresses: dict[PteTensor, Address] = {}
        self._named = {entry.key: entry.segment_index for entry in root.named_data}

    def program(self) -> PteProgram:
        method = self._method()
        values: list[Any] = []
        for entry in method.values:
            values.append(self._value(entry.member, values))
        operators, delegates = method.operators, method.delegates
        calls: list[AtenCall] = []
        other_backends = []
        for step in (entry.member for chain in method.chains for entry in chain.instructions):
            if len(calls) > MOST_NODES:  # a small file can call a large delegate many times
                raise InputError(f"it has over {MOST_NODES:,} calls")
            match step:
                case schema.KernelCall():
                    args = [values[at] for at in step.args]
                    calls.append(_kernel_call(operators[step.operator_index].name, args))
                case schema.DelegateCall():
                    delegate = delegates[step.delegate_index]
                    if delegate.backend == VULKAN:
                        args = [values[at] for at in step.args]
                        calls += read_delegate(self._blob(delegate.data), args, self._named_data)
                    else:
                        other_backends.append(delegate.backend)
                case schema.MoveCall():
                    calls.append(alias(values[step.source], values[step.target]))
                case schema.JumpCall():
                    raise InputError(
                        "it has control flow (cond, map or a loop), which does not run"
                    )
        # Export fixes the value of an input that is not a tensor.
        inputs, outputs = (
            [values[at] for at in places if isinstance(values[at], PteTensor)]
            for places in (method.inputs, method.outputs)
        )
        return PteProgram(inputs, outputs, self._with_views(inputs, calls, outputs), other_backends)

    def _with_views(
        self, inputs: list[PteTensor], calls: list[AtenCall], outputs: list[PteTensor]
    ) -> list[AtenCall]:
        """A view has no instruction. It is a tensor that lies where another was last written."""
        written: set[PteTensor] = set()
        latest: dict[Address, PteTensor] = {}
        complete = []
        for call in (alias(None, inputs), *calls, alias(outputs, None)):
            for tensor in _tensors(call.args):
                address = self._addresses.get(tensor)
                if tensor not in written and address in latest:
                    complete.append(AtenCall("aten", "view_copy", [latest[address]], tensor))
                    written.add(tensor)
            complete.append(call)
            for tensor in _tensors([call.result]):
                written.add(tensor)
                if tensor in self._addresses:
                    latest[self._addresses[tensor]] = tensor
        return complete[1:-1]

    def _method(self) -> schema.Method:
        methods = {method.name: method for method in self._root.methods}
        if "forward" not in methods and len(methods) != 1:
            raise InputError(f"it has no forward method, only {', '.join(methods) or 'none'}")
        return methods.get("forward") or methods.popitem()[1]

    def _value(self, value: FlatTable, earlier: list[Any]) -> Any:
        match value:
            case schema.IntValue() | schema.DoubleValue() | schema.BoolValue():
                return Number(value.value)
            case schema.DoubleList() | schema.BoolList():
                return value.items
            case schema.BoxedIntList() | schema.ValueList():
                return listed([earlier[at] if at >= 0 else None for at in value.places])
            case schema.TensorValue():
                return self._tensor(value)
            case schema.StringValue():
                return value.value
        return None

    def _tensor(self, value: schema.TensorValue) -> PteTensor:
        code, shape = value.scalar_type, tuple(value.sizes)
        if code not in TYPES:
            raise InputError(f"it has tensors of scalar type {code}, such as bfloat16 or quantized")
        tensor = PteTensor(shape, np.dtype(TYPES[code]))
        if place := value.allocation:
            self._addresses[tensor] = place.memory_id, place.offset_low, place.offset_high
        elif (data := self._stored(value, math.prod(shape) * tensor.dtype.itemsize)) is not None:
            order = value.dim_order
            stored = constant(data, tuple(shape[d] for d in order), tensor.dtype)
            tensor.data = stored.transpose(np.argsort(order))
        return tensor

    def _stored(self, value: schema.TensorValue, size: int) -> memoryview | None:
        if (extra := value.extra) and extra.is_external:
            if len(data := self._weights(extra.key)) != size:
                raise InputError(f"its weight '{extra.key}' has another size in the .ptd file")
            return data
        if not (index := value.constant_index):
            return None
        if (segment := self._root.constant_segment) and (offsets := segment.offsets):
            return self._segments[segment.segment_index][offsets[index] :]
        return self._root.inline_constants[index].data

    def _blob(self, reference: schema.DataReference) -> memoryview:
        if reference.in_segment:
            return self._segments[reference.index]
        return self._root.inline_delegates[reference.index].data

    def _named_data(self, key: str) -> memoryview:
        return self._segments[self._named[key]] if key in self._named else self._weights(key)


def _tensors(values: list[Any]) -> Iterator[PteTensor]:
    for value in values:
        if isinstance(value, list):
            yield from _tensors(value)
        elif isinstance(value, PteTensor):
            yield value


def _kernel_call(name: str, args: list[Any]) -> AtenCall:
    """Kernels are out variants: after their own arguments come the outputs, then the result."""
    *given, result = args
    written = [result, *result] if isinstance(result, list) else [result]
    while given and given[-1] in written:
        given.pop()
    namespace, _, op = name.partition("::")
    return AtenCall(namespace, op, given, result)
