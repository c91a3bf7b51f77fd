"""Collects the ONNX nodes of a translation.

Inside the graph every float is float32 and every index int64, whatever the file says: a delegate
narrows types for its own GPU kernels, and here the variant chooses the precision.
"""

from collections import Counter
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.errors import InputError
from backend.executorch.calls import PteTensor

OPSET, IR_VERSION = 20, 9
FLOAT, INDEX, BOOL = np.dtype("float32"), np.dtype("int64"), np.dtype("bool")


class UntranslatableError(Exception):
    """A known op, used in a way that has no translation. The text completes its name."""


def inner_type(dtype: np.dtype) -> np.dtype:
    if dtype.kind == "f":
        return FLOAT
    return INDEX if dtype.itemsize > 1 else dtype


def onnx_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


class Builder:
    def __init__(self) -> None:
        self.scope = "input"  # nodes are named after the call that they translate
        self._graph = onnx.GraphProto(name="forward")
        self._names: dict[PteTensor, str] = {}
        self._uses: Counter[str] = Counter()

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a name, a tensor, an array, a list of indices, or None if left out."""
        names = [self._operand(value) for value in inputs]
        while names and not names[-1]:
            names.pop()
        name = self._unique(op)
        self._graph.node.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def read(self, value: PteTensor | float, dtype: np.dtype | None = None) -> str:
        """The name of a tensor or a scalar, converted to `dtype`."""
        if not isinstance(value, PteTensor):
            with np.errstate(over="ignore"):
                return self._operand(np.array(value).astype(inner_type(dtype or FLOAT)))
        own = inner_type(value.dtype)
        if value not in self._names:
            if value.data is None:
                raise UntranslatableError("of stored state, or of indices or statistics of an op")
            self._names[value] = self._operand(value.data.astype(own))
        if dtype is None or inner_type(dtype) == own:
            return self._names[value]
        return self.node("Cast", self._names[value], to=onnx_type(inner_type(dtype)))

    def reshape(self, value: PteTensor | str, shape: tuple[int, ...]) -> str:
        if isinstance(value, PteTensor) and value.shape == shape:
            return self.read(value)
        return self.node("Reshape", value, list(shape))

    def bind(self, tensor: PteTensor, name: str) -> None:
        """The file's shape and type go with it, so that shape inference checks the translation."""
        self._names[tensor] = name
        self._graph.value_info.append(_info(name, inner_type(tensor.dtype), tensor))

    def add_input(self, tensor: PteTensor, name: str) -> None:
        self._graph.input.append(_info(name, tensor.dtype, tensor))
        inner = inner_type(tensor.dtype)
        same = inner == tensor.dtype
        self._names[tensor] = name if same else self.node("Cast", name, to=onnx_type(inner))

    def add_output(self, tensor: PteTensor, name: str) -> None:
        if inner_type(tensor.dtype) == tensor.dtype:
            self.node("Identity", tensor)
        else:
            self.node("Cast", tensor, to=onnx_type(tensor.dtype))
        self._graph.node[-1].output[0] = name
        self._graph.output.append(_info(name, tensor.dtype, tensor))

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        try:
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError as error:
            first = str(error).splitlines()[0]
            raise InputError(f"its translation disagrees with its own shapes: {first}") from None
        return model

    def _operand(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, PteTensor):
            return self.read(value)
        array = np.array(value, INDEX) if isinstance(value, list | int) else np.asarray(value)
        self._graph.initializer.append(numpy_helper.from_array(array, self._unique("constant")))
        return self._graph.initializer[-1].name

    def _unique(self, what: str) -> str:
        name = f"{self.scope}/{what}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"


def _info(name: str, dtype: np.dtype, tensor: PteTensor) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx_type(dtype), tensor.shape)
