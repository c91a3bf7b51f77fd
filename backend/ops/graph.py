"""A model as the backend sees it."""

from dataclasses import dataclass, field

from backend.ir.tensor import Tensor
from backend.ops.base import Op


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Tensor, ...]
    ops: tuple[Op, ...]  # in an order in which they can run
    outputs: dict[str, Tensor]  # by the model's name for each
    # The model's name and type for a tensor, by ours. Values from inside a node have none.
    known_as: dict[str, Tensor] = field(default_factory=dict)
