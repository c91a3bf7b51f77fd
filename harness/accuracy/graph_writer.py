"""Writes a copy of a model node by node, with more arithmetic between its own nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.accuracy.survey import TensorFacts

FLOAT = onnx.TensorProto.FLOAT


class GraphWriter:
    def __init__(self, proto: onnx.ModelProto, facts: Mapping[str, TensorFacts]) -> None:
        self.proto = onnx.ModelProto()
        self.proto.CopyFrom(proto)
        self._graph, self._facts = self.proto.graph, facts
        del self._graph.node[:], self._graph.output[:]
        self._noisy: dict[str, str] = {}  # a tensor's name, to that of its disturbed copy
        self._count = 0

    def _like(self, node: onnx.NodeProto, *inputs: str) -> str:
        """The op of `node`, on other inputs."""
        result = self._op(node.op_type, *inputs)
        self._graph.node[-1].attribute.extend(node.attribute)
        for attribute in self._graph.node[-1].attribute:
            if attribute.name in ("alpha", "beta"):  # Gemm's factors, squared like its operands
                attribute.f **= 2
        return result

    def _float(self, tensor: str) -> str:
        name = self._noisy.get(tensor, tensor)
        return name if self._facts[tensor].dtype == np.float32 else self._op("Cast", name, to=FLOAT)

    def _reshaped(self, value: str, shape: tuple[int, ...]) -> str:
        sizes = self._op("Constant", value=numpy_helper.from_array(np.array(shape, np.int64)))
        return self._op("Reshape", value, sizes)

    def _as_type_of(self, tensor: str, value: str) -> str:
        kind = helper.np_dtype_to_tensor_dtype(self._facts[tensor].dtype)
        return value if kind == FLOAT else self._op("Cast", value, to=kind)

    def _square(self, tensor: str) -> str:
        x = self._float(tensor)
        return self._op("Mul", x, x)

    def _input(self, name: str, shape: tuple[int, ...]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, FLOAT, shape))
        return name

    def _op(self, kind: str, *operands: str | float | np.ndarray, **attributes: Any) -> str:
        self._count += 1
        result, names = f"vkbench/{self._count}", []
        for index, operand in enumerate(operands):
            if isinstance(operand, str):
                names.append(operand)
            else:
                names.append(f"{result}/{index}")
                constant = numpy_helper.from_array(np.array(operand, np.float32), names[-1])
                self._graph.initializer.append(constant)
        self._graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result
