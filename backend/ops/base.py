"""What every op has, and the view of an ONNX node that ops are read from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from backend.layer import Layer, Target
from backend.tensor import FLOAT, Tensor
from backend.variant import Variant


class NodeError(Exception):
    """The node has a form that no kernel computes. The message says which."""


@dataclass(kw_only=True, eq=False)
class Op(ABC):
    inputs: list[Tensor]
    output: Tensor
    nodes: tuple[str, ...] = ()  # the model's own nodes that this op computes

    @abstractmethod
    def lower(self, variant: Variant, target: Target) -> Layer | None:
        """The layer that computes this op, or None if the output is a view of the input."""


@dataclass
class Node:
    """An ONNX node with its shapes known. A reader turns it into ops with `emit`."""

    name: str
    op_type: str
    opset: int
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    output: Tensor
    ops: list[Op] = field(default_factory=list)

    def input(self, index: int) -> Tensor:
        tensor = self.inputs[index]
        assert tensor is not None, "the schema requires this input"
        if tensor.dtype != FLOAT:
            raise NodeError(f"its input {tensor.name} is {tensor.dtype}; only float32 runs")
        return tensor

    def constant(self, index: int) -> np.ndarray | None:
        """The value of an optional input, which must be known before the model runs."""
        tensor = self.inputs[index] if index < len(self.inputs) else None
        if tensor is None:
            return None
        if tensor.value is None:
            raise NodeError(f"its input {tensor.name} must be a constant")
        return tensor.value

    def weights(self, index: int) -> np.ndarray:
        value = self.constant(index)
        assert value is not None, "the schema requires this input"
        return value

    def argument(self, name: str, index: int, default: Any = None) -> Any:
        """A setting that is an attribute in old opsets and an input in later ones."""
        value = self.constant(index)
        return self.attributes.get(name, default) if value is None else value.tolist()

    def temporary(self, shape: tuple[int, ...]) -> Tensor:
        # No ONNX exporter puts a NUL in a name, so these cannot collide with the model's.
        return Tensor(f"{self.output.name}\0{len(self.ops)}", shape)

    def emit(self, op: Op) -> Tensor:
        op.nodes = (self.name,)
        self.ops.append(op)
        return op.output


Reader = Callable[[Node], object]
READERS: dict[str, Reader] = {}


def reads(*op_types: str) -> Callable[[Reader], Reader]:
    """Register the reader of some ONNX op types. Its last op must give the node's output."""

    def register(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(op_types, reader))
        return reader

    return register
