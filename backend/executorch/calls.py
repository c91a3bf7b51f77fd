"""A program as one flat list of ATen calls, whether they were inside a delegate or outside."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

ALIAS = "alias"  # passes a value into or out of a delegate


@dataclass(eq=False)
class Tensor:
    shape: tuple[int, ...]  # the largest, if it is dynamic
    dtype: np.dtype
    data: np.ndarray | None = None


@dataclass(eq=False)
class Number:
    """A scalar that a call may set, such as the size of a dynamic dimension."""

    value: float


@dataclass(frozen=True)
class Call:
    namespace: str
    op: str  # without its overload, so that add.Tensor, add.Scalar and add.out are one
    args: list[Any]  # tensors, numbers, plain values, and lists of those
    result: Any  # a tensor, a list of them, or a number


@dataclass(frozen=True)
class Program:
    inputs: list[Tensor]
    outputs: list[Tensor]
    calls: list[Call]
    other_backends: list[str]  # of the delegates that could not be read


def alias(source: Any, target: Any) -> Call:
    return Call("aten", ALIAS, [source], target)


def constant(data: memoryview, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)
