"""Holds each tensor of a .tflite file in the forms that ONNX nodes need.

LiteRT's images are NHWC and ONNX's are NCHW, which is called *planar* here. A tensor stays in the
layout that its operator made, and is transposed only for a reader that needs the other. Such a
Transpose leaves the channels where they are stored, so it costs nothing on the GPU.

Operators see quantized tensors as floats: each is a QuantizeLinear and a DequantizeLinear.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from backend.onnx_builder import OnnxBuilder, UntranslatableError, onnx_type, tensor_info
from backend.tflite.graph import DYNAMIC, LiteCall, LiteGraph, LiteTensor

FLOAT, INDEX = np.dtype("float32"), np.dtype("int64")
TO_PLANAR, FROM_PLANAR = (0, 3, 1, 2), (0, 2, 3, 1)
LONGEST_TABLE = 65_536  # of indices along an axis, that a translation may make
DOMAIN = "tflite"  # of the nodes that stand for operators with no translation


class Planar(str):
    """The name of an NCHW value."""


def inner_type(tensor: LiteTensor) -> np.dtype:
    return FLOAT if tensor.quantization or "float" in tensor.type else tensor.dtype


def _transposed(constant: LiteTensor, order: Sequence[int]) -> LiteTensor:
    """With axes of size 1 put first, if it has fewer than `order`."""
    assert constant.data is not None
    added, found = len(order) - constant.rank, constant.quantization
    data = constant.data.reshape((1,) * added + constant.shape).transpose(order)
    if found and found.block_size:
        scale, zero_point = found.scale.transpose(order), found.zero_point.transpose(order)
        found = replace(found, scale=scale, zero_point=zero_point)
    if found and found.scale.ndim:
        found = replace(found, axis=order.index(found.axis + added))
    return replace(constant, shape=data.shape, data=data, quantization=found)


class LiteBuilder(OnnxBuilder):
    def __init__(self, graph: LiteGraph) -> None:
        super().__init__("main")
        self.is_whole = True  # every operator so far has a translation
        self.makers = {tensor: call for call in graph.calls for tensor in call.outputs}
        self._stored: dict[LiteTensor, str] = {}  # in its own type, and either layout
        self._values: dict[tuple[LiteTensor, bool], str] = {}  # in its inner type, by layout
        self._names: dict[LiteTensor, str] = {}  # in its own type and layout
        self._weights: dict[tuple[LiteTensor, tuple[int, ...]], str] = {}
        self._spend = graph.allowance.spend
        self._output_names = {tensor: name for name, tensor in graph.outputs.items()}
        self._taken = {*graph.inputs, *graph.outputs}

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        name = super().node(op, *inputs, **attributes)
        self._spend(self._graph.node[-1].ByteSize())
        return name

    def read(self, tensor: LiteTensor, planar: bool = False) -> str:
        if (tensor, planar) not in self._values:
            self._values[tensor, planar] = self._value(tensor, planar)
        return self._values[tensor, planar]

    def weights(self, constant: LiteTensor, order: Sequence[int]) -> str:
        """With its axes in this order. Operators that share it share the result."""
        if (key := (constant, tuple(order))) not in self._weights:
            self._weights[key] = self._constant(_transposed(constant, order))
        return self._weights[key]

    def stored(self, tensor: LiteTensor) -> str:
        """A computed tensor in its own type, and in the layout that it was made in."""
        if tensor not in self._stored:
            raise UntranslatableError("of stored state")
        return self._stored[tensor]

    def is_planar(self, *tensors: LiteTensor) -> bool:
        """Whether any of them was made so."""
        return any(isinstance(self._stored.get(tensor), Planar) for tensor in tensors)

    def indices(self, tensor: LiteTensor) -> str:
        if tensor.data is not None:
            return self._operand(tensor.data.astype(INDEX))
        return self.cast(self.read(tensor), INDEX)

    def cast(self, name: str, dtype: np.dtype) -> str:
        return self.node("Cast", name, to=onnx_type(dtype))

    def moved(self, tensor: LiteTensor, op: str, *inputs: Any, **attributes: Any) -> str:
        """A move that the file does not have. A quantized tensor stays so after it."""
        name = self.node(op, *inputs, **attributes)
        if not tensor.quantization:
            return name
        return self._dequantize(tensor, self._quantize(tensor, name))

    def several(self, count: int, op: str, *inputs: Any, **attributes: Any) -> list[str]:
        """A node with `count` outputs."""
        first = self.node(op, *inputs, **attributes)
        self._graph.node[-1].output.extend(f"{first}:{index}" for index in range(1, count))
        return list(self._graph.node[-1].output)

    def bind(self, tensor: LiteTensor, name: str) -> None:
        """The file's shape and type go with it, so that shape inference checks the translation."""
        planar, stored = isinstance(name, Planar), name
        if tensor.quantization:
            stored = self._quantize(tensor, name)
        else:
            self._values[tensor, planar] = name
            if inner_type(tensor) != tensor.dtype:
                stored = self.cast(name, tensor.dtype)
        self._stored[tensor] = Planar(stored) if planar else stored
        # Nothing may read this copy under the file's name. It is there for --outputs.
        self._names[tensor] = self._copy(tensor, self._free_name(tensor))
        self._graph.value_info.append(_info(self._names[tensor], tensor))

    def add_input(self, tensor: LiteTensor, name: str) -> None:
        self._graph.input.append(_info(name, tensor, is_input=True))
        self._stored[tensor] = self._names[tensor] = name
        tensor.data = None

    def add_output(self, tensor: LiteTensor, name: str) -> None:
        if self._names.get(tensor) != name:
            self._copy(tensor, name)
        self._graph.output.append(_info(name, tensor))

    def add_untranslated(self, call: LiteCall, reason: str) -> None:
        """The importer names it among the ops that do not run, unless it is cut off."""
        self.is_whole = False
        inputs = [self._names[tensor] for tensor in call.inputs if tensor in self._names]
        for tensor in call.outputs:
            self._stored[tensor] = self._names[tensor] = self._free_name(tensor)
            self._graph.value_info.append(_info(self._names[tensor], tensor))
        outputs = [self._names[tensor] for tensor in call.outputs]
        kind = f"{call.op} {reason}".strip()
        self._graph.node.append(helper.make_node(kind, inputs, outputs, self.scope, domain=DOMAIN))

    def _value(self, tensor: LiteTensor, planar: bool) -> str:
        if tensor.data is not None:
            return self.weights(tensor, TO_PLANAR if planar else range(tensor.rank))
        name = self.stored(tensor)
        if planar != self.is_planar(tensor):
            source = self.read(tensor, not planar)
            if planar and 0 < tensor.rank < 4:
                source = self.node("Unsqueeze", source, list(range(4 - tensor.rank)))
            return self.moved(
                tensor, "Transpose", source, perm=TO_PLANAR if planar else FROM_PLANAR
            )
        if tensor.quantization:
            return self._dequantize(tensor, name)
        return name if inner_type(tensor) == tensor.dtype else self.cast(name, FLOAT)

    def _constant(self, tensor: LiteTensor) -> str:
        data, found = np.asarray(tensor.data), tensor.quantization
        if not found:
            return self._operand(data.astype(inner_type(tensor), copy=False))
        if data.dtype == INDEX:  # the bias of 16-bit layers, which ONNX cannot dequantize
            return self._operand((data * found.scale).astype(FLOAT))
        return self._dequantize(tensor, self._operand(data))

    def _quantize(self, tensor: LiteTensor, name: str) -> str:
        return self._convert("QuantizeLinear", tensor, name)

    def _dequantize(self, tensor: LiteTensor, name: str) -> str:
        return self._convert("DequantizeLinear", tensor, name)

    def _convert(self, op: str, tensor: LiteTensor, name: str) -> str:
        found = tensor.quantization
        assert found
        layout = {"axis": found.axis} if found.scale.ndim else {}
        if found.block_size:
            layout["block_size"] = found.block_size
        return self.node(op, name, found.scale, found.zero_point.astype(tensor.dtype), **layout)

    def _copy(self, tensor: LiteTensor, name: str) -> str:
        if self.is_planar(tensor):
            self.node("Transpose", self._stored[tensor], perm=FROM_PLANAR)
        elif tensor in self._stored:
            self.node("Identity", self._stored[tensor])
        elif tensor.quantization:
            self.node("Identity", tensor.data)
        else:
            self.cast(self.read(tensor), tensor.dtype)
        self._graph.node[-1].output[0] = name
        return name

    def _free_name(self, tensor: LiteTensor) -> str:
        if tensor in self._names:
            raise ValueError(f"its tensor {tensor.name} is written twice")
        if tensor in self._output_names:
            return self._output_names[tensor]
        name = tensor.name
        if not name or name in self._taken:
            name = self._unique(name or "tensor")
        self._taken.add(name)
        return name

    def _unique(self, what: str) -> str:
        while (name := super()._unique(what)) in self._taken:
            pass
        self._taken.add(name)
        return name

    def _operand(self, value: Any) -> str:
        if isinstance(value, LiteTensor):
            return self.read(value)
        if isinstance(value, list | np.ndarray):
            self._spend(np.asarray(value).nbytes)
        return super()._operand(value)


def _info(name: str, tensor: LiteTensor, is_input: bool = False) -> Any:
    """Inputs share the names of their dynamic axes, so that one --shape can set them all."""
    if tensor.type.isupper():
        return helper.make_empty_tensor_value_info(name)
    sizes: list[Any] = [
        size if size != DYNAMIC else f"axis_{axis}" if is_input else None
        for axis, size in enumerate(tensor.shape)
    ]
    return tensor_info(name, tensor.dtype, sizes if sizes or is_input else None)
