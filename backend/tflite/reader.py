"""Reads one signature of a .tflite file, within the limits of docs/limits.md."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from backend.errors import InputError
from backend.flatbuffer import part
from backend.onnx_import.rules import MOST_ELEMENTS
from backend.tflite import schema
from backend.tflite.allowance import SizeAllowance
from backend.tflite.codes import OPERATORS, TYPES
from backend.tflite.graph import DYNAMIC, LiteCall, LiteGraph, LiteTensor, Quantization
from backend.tflite.weights import decode

MARK = b"TFL3"  # after the first four bytes
MOST_OPERATORS, MOST_AXES, DEEPEST_COMPOSITE = 50_000, 8, 8
BYTES_AN_ENTRY = 64  # what a table or a list's entry counts as
BLOCKWISE = 2  # among the kinds of quantization


def read_root(content: bytes) -> schema.ModelRoot:
    if content[4:8] != MARK:
        raise ValueError(f"it lacks the mark {MARK.decode()}")
    return schema.ModelRoot(memoryview(content))


def read_graph(content: bytes, signature: int) -> LiteGraph:
    """A file with no signatures has its first subgraph, and that one's names for its tensors."""
    return _Reader(content).graph(signature)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._root = memoryview(content), read_root(content)
        self._codes, self._subgraphs = self._root.codes, self._root.subgraphs
        self._buffers = self._root.buffers
        self._spend = SizeAllowance(len(content)).spend
        self._operators = 0

    def graph(self, index: int) -> LiteGraph:
        signatures = self._root.signatures
        signature = signatures[index] if signatures else None
        subgraph = self._subgraphs[signature.subgraph if signature else 0]
        tensors = self._tensors(subgraph)

        def ports(
            places: list[int], named: Sequence[schema.SignaturePort]
        ) -> dict[str, LiteTensor]:
            self._spend(BYTES_AN_ENTRY * len(named))
            pairs = [(port.tensor, self._text(port.name)) for port in named]
            listed = {place for place, _ in pairs}
            pairs += [(at, tensors[at].name) for at in dict.fromkeys(places) if at not in listed]
            order = {place: at for at, place in enumerate(places)}
            found: dict[str, LiteTensor] = {}
            for place, name in sorted(pairs, key=lambda pair: order[pair[0]]):
                found[name if name and name not in found else f"{name}_{place}"] = tensors[place]
            return found

        inputs = ports(subgraph.inputs, signature.inputs if signature else [])
        outputs = {
            # A signature may give an output the name of an input, as it does a cache.
            name if inputs.get(name, tensor) is tensor else f"{name}_out": tensor
            for name, tensor in ports(
                subgraph.outputs, signature.outputs if signature else []
            ).items()
        }
        calls = list(self._calls(subgraph, tensors, ()))
        return LiteGraph(inputs, outputs, calls, SizeAllowance(len(self._content)))

    def _calls(
        self, subgraph: schema.Subgraph, tensors: list[LiteTensor], around: tuple[int, ...]
    ) -> Iterator[LiteCall]:
        operators = subgraph.operators
        self._operators += len(operators)
        if self._operators > MOST_OPERATORS or len(around) > DEEPEST_COMPOSITE:
            raise InputError(
                f"it has over {MOST_OPERATORS:,} operators, or composite ones nested over "
                f"{DEEPEST_COMPOSITE} deep"
            )
        for index, table in enumerate(operators):
            code, place = self._codes[table.code], (*around, index)
            inputs = [tensors[at] if at >= 0 else None for at in table.inputs]
            outputs = [tensors[at] for at in table.outputs]
            self._spend(BYTES_AN_ENTRY * (len(inputs) + len(outputs)) + len(table.custom_options))
            number = max(code.builtin, code.old_builtin, 0)
            op = OPERATORS[number] if number < len(OPERATORS) else f"OPERATOR_{number}"
            if op == "STABLEHLO_COMPOSITE":
                body = self._subgraphs[table.composite.subgraph]
                inner = self._tensors(body)
                for at, outer in zip(body.inputs + body.outputs, inputs + outputs, strict=True):
                    inner[at] = outer or inner[at]
                yield from self._calls(body, inner, place)
            else:
                op = self._text(code.custom) or op if op == "CUSTOM" else op
                yield LiteCall(op, ".".join(map(str, place)), code.version, inputs, outputs, table)

    def _tensors(self, subgraph: schema.Subgraph) -> list[LiteTensor]:
        tables = subgraph.tensors
        self._spend(BYTES_AN_ENTRY * len(tables))
        tensors = [self._tensor(table) for table in tables]
        for tensor, table in zip(tensors, tables, strict=True):
            if "int" in tensor.type and (found := table.quantization):
                tensor.quantization = self._quantization(tensor, found, tensors)
        return tensors

    def _tensor(self, table: schema.TensorTable) -> LiteTensor:
        shape, dynamic = tuple(table.shape), tuple(table.dynamic_shape)
        if max(len(shape), len(dynamic)) > MOST_AXES or min(dynamic, default=0) < DYNAMIC:
            raise ValueError(f"a tensor has over {MOST_AXES} axes, or a negative size")
        if min(shape, default=0) < 0 or prod(max(side, 1) for side in shape) > MOST_ELEMENTS:
            raise ValueError(f"a tensor's shape is negative, or over {MOST_ELEMENTS:,} elements")
        if table.external_buffer:
            raise InputError("its weights are in another file. Save it with them inside")
        kind = TYPES[table.type] if table.type < len(TYPES) else f"TYPE_{table.type}"
        tensor = LiteTensor(self._text(table.name), dynamic or shape, kind)
        data = self._data(table.buffer)
        if (data or 0 in shape) and kind.islower():
            self._spend(prod(shape) * max(tensor.dtype.itemsize, 4 * ("float" in kind)))
            tensor.shape = shape
            if data and 0 not in shape:
                tensor.data = decode(data, tensor.dtype, shape, table.sparsity)
            else:
                tensor.data = np.zeros(shape, tensor.dtype)
        return tensor

    def _data(self, index: int) -> memoryview | None:
        if not index:
            return None
        buffer = self._buffers[index]
        return part(self._content, buffer.offset, buffer.size) if buffer.offset > 1 else buffer.data

    def _quantization(
        self, tensor: LiteTensor, table: schema.QuantizationTable, tensors: list[LiteTensor]
    ) -> Quantization | None:
        if table.details_kind == BLOCKWISE:
            size, zeros = table.blocks.block_size, table.blocks.zero_points
            blocks = (*tensor.shape[:-1], -(-tensor.shape[-1] // size))
            scale = np.asarray(tensors[table.blocks.scales].data, np.float32).reshape(blocks)
            zero = np.zeros(blocks) if zeros < 0 else np.asarray(tensors[zeros].data)
            self._spend(scale.nbytes)
            return Quantization(scale, zero.reshape(blocks), tensor.rank - 1, size)
        if table.details_kind:
            tensor.type, tensor.data = "CUSTOM-QUANTIZED", None
            return None
        scale, zero = np.array(table.scales, np.float32), np.array(table.zero_points or [0])
        self._spend(scale.nbytes + zero.nbytes)
        # Converters leave a scale of 0 on plain integers, and stray ones on computed indices.
        if not scale.any() or (tensor.data is None and tensor.dtype.itemsize > 2):
            return None
        if scale.size == 1:
            return Quantization(scale.reshape(()), zero[:1].reshape(()))
        axis = table.axis if tensor.rank > 1 else 0  # old files give a bias its weights' axis
        if axis < 0 or tensor.shape[axis] != scale.size:
            raise ValueError(f"the scales of {tensor.name} do not fit its shape")
        return Quantization(scale, np.broadcast_to(zero, scale.shape), axis)

    def _text(self, text: str) -> str:
        self._spend(len(text))
        if "\0" in text:
            raise ValueError("a name in it holds a NUL")
        return text
