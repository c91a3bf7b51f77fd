"""A model as the backend sees it."""

from dataclasses import dataclass

from backend.ops.base import Op
from backend.tensor import Tensor


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Tensor, ...]
    ops: tuple[Op, ...]  # in an order in which they can run
    outputs: dict[str, Tensor]  # by the model's name for each
