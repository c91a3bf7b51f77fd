"""The view of a node that a rewrite works on, and the table of rewrites."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper

from backend.ir.tensor import Tensor
from backend.onnx_import.rules import attributes_of
from backend.ops.base import NodeError

Operand = str | np.ndarray | list[int] | None  # a tensor's name, a constant, or one left out


class Site:
    """One node with its inputs' shapes known. It collects the standard nodes that replace it."""

    def __init__(
        self,
        name: str,
        node: onnx.NodeProto,
        tensors: Mapping[str, Tensor],
        new_name: Callable[[str], str],
    ) -> None:
        self.node, self.attributes = node, attributes_of(node)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self._name, self._tensors, self._new_name = name, tensors, new_name

    def optional(self, index: int) -> Tensor | None:
        name = self.node.input[index] if index < len(self.node.input) else ""
        if not name:
            return None
        tensor = self._tensors[name]
        return Tensor(name, tensor.shape, tensor.dtype, value=tensor.value)

    def input(self, index: int) -> Tensor:
        if (tensor := self.optional(index)) is None:
            raise NodeError(f"it lacks input {index}")
        return tensor

    def constant(self, index: int) -> np.ndarray:
        if (value := self.input(index).value) is None:
            raise NodeError(f"its input {index} must be a constant")
        return value

    def required(self, attribute: str) -> Any:
        if attribute not in self.attributes:
            raise NodeError(f"it lacks the attribute {attribute}")
        return self.attributes[attribute]

    def chosen(self, *names: str) -> dict[str, Any]:
        """Those of these attributes that the node has."""
        return {name: self.attributes[name] for name in names if name in self.attributes}

    def refuse(self, *attributes: str) -> None:
        for name in attributes:
            if self.attributes.get(name):
                raise NodeError(f"it sets {name}")

    def ops(self, kind: str, count: int, *operands: Tensor | Operand, **settings: Any) -> list[str]:
        """Adds a node with several outputs."""
        inputs = [self._named(operand) for operand in operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        stem = f"{inputs[0]}/dequantized" if kind == "DequantizeLinear" else f"{self._name}/{kind}"
        outputs = [self._new_name(stem) for _ in range(count)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, outputs[0], **settings))
        return outputs

    def op(self, kind: str, *operands: Tensor | Operand, **settings: Any) -> str:
        return self.ops(kind, 1, *operands, **settings)[0]

    def plus(self, value: str, *inputs: int) -> str:
        """The value with each of these optional inputs added."""
        for addend in filter(None, map(self.optional, inputs)):
            value = self.op("Add", value, addend)
        return value

    def times(self, value: str, factor: float, dtype: np.dtype) -> str:
        return value if factor == 1 else self.op("Mul", value, np.array(factor, dtype))

    def _named(self, operand: Tensor | Operand) -> str:
        if isinstance(operand, Tensor):
            return operand.name
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = self._new_name(f"{self._name}/constant")
        self.constants[name] = np.array(operand, np.int64) if isinstance(operand, list) else operand
        return name


# A rewrite returns what stands for each of the node's outputs, or None for one that it lacks.
Rewrite = Callable[[Site], str | list[str | None]]
REWRITES: dict[tuple[str, str], Rewrite] = {}  # by domain and op type
MICROSOFT = "com.microsoft"


def rewrites(*op_types: str, domain: str = MICROSOFT) -> Callable[[Rewrite], Rewrite]:
    def register(rewrite: Rewrite) -> Rewrite:
        REWRITES.update({(domain, op_type): rewrite for op_type in op_types})
        return rewrite

    return register
