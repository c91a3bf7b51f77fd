"""A program as one flat list of ATen calls, whether they were inside a delegate or outside."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from backend.onnx_import.rules import MOST_ELEMENTS

ALIAS = "alias"  # passes a value into or out of a delegate
CORE_NAMESPACES = ("aten", "et_vk", "dim_order_ops", "executorch_prim")


@dataclass(frozen=True)
class WeightScales:
    """What makes floats of a constant's integer codes, as in ONNX's DequantizeLinear."""

    scales: np.ndarray
    zeros: np.ndarray | None
    axis: int = 0
    block: int = 0


@dataclass(eq=False)
class PteTensor:
    shape: tuple[int, ...]  # the largest, if it is dynamic
    dtype: np.dtype
    data: np.ndarray | None = None
    scales: WeightScales | None = None  # if `data` holds codes

    def __post_init__(self) -> None:
        sides = [max(side, 1) for side in self.shape]
        if min(self.shape, default=0) < 0 or math.prod(sides) > MOST_ELEMENTS:
            raise ValueError(f"a tensor's shape is negative, or over {MOST_ELEMENTS:,} elements")


@dataclass(eq=False)
class Number:
    """A scalar that a call may set, such as the size of a dynamic dimension."""

    value: float


@dataclass(frozen=True)
class AtenCall:
    namespace: str
    op: str  # without its overload, so that add.Tensor, add.Scalar and add.out are one
    args: list[Any]  # tensors, numbers, plain values, and lists of those
    result: Any  # a tensor, a list of them, or a number

    @property
    def key(self) -> str:
        """Of its translation."""
        return self.op if self.namespace in CORE_NAMESPACES else f"{self.namespace}.{self.op}"


@dataclass(frozen=True)
class PteProgram:
    inputs: list[PteTensor]
    outputs: list[PteTensor]
    calls: list[AtenCall]
    other_backends: list[str]  # of the delegates that could not be read


def alias(source: Any, target: Any) -> AtenCall:
    return AtenCall("aten", ALIAS, [source], target)


def listed(values: list[Any]) -> list[Any]:
    """Refuses nested lists: no op takes them, and a small file could nest them to any size."""
    if any(isinstance(value, list) for value in values):
        raise ValueError("it has a list inside a list")
    return values


def constant(data: memoryview, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)


def scaled_weights(codes: np.ndarray, scales: WeightScales) -> PteTensor:
    return PteTensor(codes.shape, np.dtype("float32"), codes, scales)
