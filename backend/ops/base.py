"""What every op has, and the view of an ONNX node that ops are read from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from backend.ir.layer import Layer
from backend.ir.quantization import Quantized
from backend.ir.tensor import Tensor, constant
from backend.recipe import Recipe


class NodeError(Exception):
    """The node has a form that no kernel computes. The message says which."""


class InvalidNodeError(NodeError):
    """No runtime could compute the node, as when its inputs' shapes do not fit."""


@dataclass(kw_only=True, eq=False)
class Op(ABC):
    inputs: list[Tensor]
    output: Tensor
    nodes: tuple[str, ...] = ()  # the model's own nodes that this op computes

    @property
    def exact_inputs(self) -> list[Tensor]:
        """Those that are computed in fp32 in every variant, as a quantizer's scale is."""
        return []

    @property
    def tuning_key(self) -> str | None:
        """Equal for ops that one tuning serves. None if there is nothing to tune."""
        return None

    def settle(self, recipe: Recipe) -> list["Op"]:
        """The ops that compute this one on a GPU, once it is decided how."""
        return [self]

    @abstractmethod
    def lower(self, recipe: Recipe) -> Layer | None:
        """The layer that computes this op, or None if the output is a view of the input."""

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        """Whether the output may leave half's range, given which inputs may. See lowering."""
        return any(wide)

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide) or self.makes_wide(wide)


@dataclass
class Node:
    """An ONNX node with its shapes known. A reader turns it into ops with `emit`."""

    name: str
    op_type: str
    opset: int
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    outputs: list[Tensor]  # their shapes and types, as ONNX infers them
    counter: Iterator[int]  # shared by the whole graph, for the names of new tensors
    used: Collection[int] = (0,)  # the places of the outputs that something reads
    ops: list[Op] = field(default_factory=list)

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def wants(self, index: int) -> bool:
        return index in self.used

    def optional(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def input(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise NodeError(f"it lacks input {index}")
        if not tensor.size:
            raise NodeError(f"its input {index} is empty")
        return tensor

    def float_input(self, index: int) -> Tensor:
        if not (tensor := self.input(index)).is_float:
            raise NodeError(f"it runs on floats, not {tensor.dtype}")
        return tensor

    def constant(self, index: int) -> np.ndarray | None:
        """The value of an optional input, which must be known before the model runs."""
        return None if self.optional(index) is None else self.weights(index)

    def weights(self, index: int) -> np.ndarray:
        tensor = self.optional(index)
        if tensor is None or tensor.value is None:
            raise NodeError(f"its input {index} must be a constant")
        return tensor.value.astype(np.float32, copy=False) if tensor.is_float else tensor.value

    def weights_or_codes(self, index: int) -> np.ndarray | Quantized:
        tensor = self.optional(index)
        return (tensor and tensor.quantized) or self.weights(index)

    def argument(self, name: str, index: int, default: Any = None) -> Any:
        """A setting that is an attribute in old opsets and an input in later ones."""
        value = self.constant(index)
        return self.attributes.get(name, default) if value is None else value.tolist()

    def axis(self, default: int) -> int:
        return int(self.attributes.get("axis", default)) % max(1, self.input(0).rank)

    def tensor(self, shape: Sequence[int], dtype: np.dtype, axis: int) -> Tensor:
        return Tensor(self._new_name(), tuple(shape), dtype, axis)

    def like(self, tensor: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """A new tensor with another's type and channel axis."""
        return self.tensor(tensor.shape if shape is None else shape, tensor.dtype, tensor.axis)

    def literal(self, value: Any, dtype: Any = None, axis: int = -1) -> Tensor:
        return constant(self._new_name(), np.asarray(value, dtype), axis)

    def emit(self, op: Op) -> Tensor:
        op.nodes = (self.name,)
        self.ops.append(op)
        return op.output

    def _new_name(self) -> str:
        return f"\0{next(self.counter)}"  # no model's own names hold a NUL


Reader = Callable[[Node], Tensor | Sequence[Tensor | None]]
READERS: dict[str, Reader] = {}
LIMITS: dict[str, str] = {}  # by op type, for docs/ops.md


def reads(*op_types: str, limits: str = "") -> Callable[[Reader], Reader]:
    """Register the reader of some ONNX op types. It returns the outputs that are wanted."""

    def register(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(op_types, reader))
        LIMITS.update(dict.fromkeys(op_types, limits))
        return reader

    return register
