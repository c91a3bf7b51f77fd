"""Collects the ONNX nodes of a translation.

Inside the graph every float is float32 and every index int64, whatever the file says: a delegate
narrows types for its own GPU kernels, and here the variant chooses the precision.
"""

import math
from typing import Any

import numpy as np

from backend.executorch.calls import PteTensor, WeightScales
from backend.onnx_builder import OnnxBuilder, UntranslatableError, onnx_type, tensor_info

FLOAT, INDEX, BOOL = np.dtype("float32"), np.dtype("int64"), np.dtype("bool")


def inner_type(dtype: np.dtype) -> np.dtype:
    if dtype.kind == "f":
        return FLOAT
    return INDEX if dtype.itemsize > 1 else dtype


class Builder(OnnxBuilder):
    def __init__(self) -> None:
        super().__init__("forward")
        self.results: list[PteTensor] = []  # of the call that is being translated
        self.shared: dict[tuple[Any, ...], str] = {}  # results that are made once, by their recipe
        self._names: dict[PteTensor, str] = {}

    def read(self, value: PteTensor | float, dtype: np.dtype | None = None) -> str:
        """The name of a tensor or a scalar, converted to `dtype`."""
        if not isinstance(value, PteTensor):
            return self._operand(np.array(value).astype(inner_type(dtype or FLOAT)))
        own = inner_type(value.dtype)
        if value not in self._names:
            if value.data is None:
                raise UntranslatableError("of stored state, or of indices or statistics of an op")
            self._names[value] = (
                self._dequantized(value.data, value.scales)
                if value.scales
                else self._operand(value.data.astype(own))
            )
        if dtype is None or inner_type(dtype) == own:
            return self._names[value]
        return self.cast(self._names[value], dtype)

    def cast(self, name: str, dtype: np.dtype) -> str:
        return self.node("Cast", name, to=onnx_type(inner_type(dtype)))

    def count(self, shape: tuple[int, ...]) -> str:
        """0, 1, 2... in this shape."""
        return self.reshape(self.node("Range", 0, math.prod(shape), 1), shape)

    def tensor(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> PteTensor:
        """A step on the way, in the form that other translations take."""
        self.bind(tensor := PteTensor(shape, dtype), name)
        return tensor

    def reshape(self, value: PteTensor | str, shape: tuple[int, ...]) -> str:
        if isinstance(value, PteTensor) and value.shape == shape:
            return self.read(value)
        return self.node("Reshape", value, list(shape))

    def bind(self, tensor: PteTensor, name: str) -> None:
        """The file's shape and type go with it, so that shape inference checks the translation."""
        self._names[tensor] = name
        self._graph.value_info.append(tensor_info(name, inner_type(tensor.dtype), tensor.shape))

    def add_input(self, tensor: PteTensor, name: str) -> None:
        self._graph.input.append(tensor_info(name, tensor.dtype, tensor.shape))
        inner = inner_type(tensor.dtype)
        same = inner == tensor.dtype
        self._names[tensor] = name if same else self.cast(name, inner)

    def add_output(self, tensor: PteTensor, name: str) -> None:
        if inner_type(tensor.dtype) == tensor.dtype:
            self.node("Identity", tensor)
        else:
            self.node("Cast", tensor, to=onnx_type(tensor.dtype))
        self._graph.node[-1].output[0] = name
        self._graph.output.append(tensor_info(name, tensor.dtype, tensor.shape))

    def _dequantized(self, codes: np.ndarray, given: WeightScales) -> str:
        """The codes stay as they are, so that the GPU can keep them so."""
        scales, zeros = given.scales.astype(FLOAT), None
        if given.zeros is not None and given.zeros.any():
            zeros = given.zeros.astype(codes.dtype)
            if (zeros.astype(FLOAT) != given.zeros).any():
                raise UntranslatableError("with zero points that are not codes")
        blocks = {"block_size": given.block} if given.block else {}
        return self.node("DequantizeLinear", codes, scales, zeros, axis=given.axis, **blocks)

    def _operand(self, value: Any) -> str:
        return self.read(value) if isinstance(value, PteTensor) else super()._operand(value)
