"""Follows an integer input through the graph, to learn which values it is meant to hold."""

from dataclasses import dataclass, field

import numpy as np

from backend.ops.base import Op
from backend.ops.concat import Concat
from backend.ops.elementwise import Elementwise, Operation
from backend.ops.gather import Gather
from backend.ops.graph import Graph
from backend.ops.remap import Remap

COMPARING = (Operation.EQUAL, Operation.LESS, Operation.LESS_OR_EQUAL)
KEEPING = (Operation.COPY, Operation.MIN, Operation.MAX, Operation.MOD, Operation.FMOD)
MASKING_FACTOR = 1000  # a product with so large a constant goes on to hide scores from a softmax

Offsets = tuple[float, float]  # the least and the most that has been added on the way


@dataclass
class Uses:
    rows: range | None = None  # the values that are inside everything that it indexes
    indexes_stored: bool = False
    compared_with: list[np.ndarray] = field(default_factory=list)
    masks: bool = False  # it switches other values on and off
    is_quantity: bool = False  # it goes into other arithmetic


def integer_uses(graph: Graph, name: str) -> Uses:
    uses, carried = Uses(), {name: (0.0, 0.0)}
    for op in graph.ops:
        for place, tensor in enumerate(op.inputs):
            if tensor.name in carried and (offsets := _note(uses, op, place, carried[tensor.name])):
                carried[op.output.name] = offsets
    return uses


def _note(uses: Uses, op: Op, place: int, offsets: Offsets) -> Offsets | None:
    """Returns the offsets of the op's output, if that still holds the input's values."""
    if isinstance(op, Elementwise):
        return _note_arithmetic(uses, op, place, offsets)
    if isinstance(op, Gather) and place == 1:
        table = op.inputs[0]
        start, stop = max(0, -int(offsets[0])), table.shape[op.along] - int(offsets[1])
        before = range(start, stop) if uses.rows is None else uses.rows
        uses.rows = range(max(start, before.start), min(stop, before.stop))
        uses.indexes_stored |= table.value is not None
    elif isinstance(op, Concat | Gather | Remap):
        return offsets
    else:
        uses.is_quantity = True
    return None


def _note_arithmetic(uses: Uses, op: Elementwise, place: int, offsets: Offsets) -> Offsets | None:
    operation, other = op.operation, op.inputs[0 if place else -1]
    stored = other.value if other.value is not None and np.isfinite(other.value).all() else None
    if operation in KEEPING or (operation is Operation.WHERE and place < 2):
        uses.is_quantity |= op.output.is_float and op.activation.is_bounded
        return offsets
    if operation in (Operation.WHERE, Operation.NONZERO):
        uses.masks = True
    elif stored is None:
        multiplies = operation is Operation.MUL and other.name != op.inputs[place].name
        uses.masks |= multiplies
        uses.is_quantity |= not multiplies
    elif operation in COMPARING:
        uses.compared_with.append(stored.ravel() - offsets[0])
    elif operation is Operation.ADD or (operation is Operation.SUB and place == 0):
        added = stored.astype(float) * (1 if operation is Operation.ADD else -1)
        return offsets[0] + added.min(), offsets[1] + added.max()
    elif _inverts_or_hides(operation, stored):
        uses.masks = True
    else:
        uses.is_quantity = True
    return None


def _inverts_or_hides(operation: Operation, stored: np.ndarray) -> bool:
    """As in `(1 - mask) * -10000`."""
    if operation is Operation.SUB:
        return bool((stored == 1).all())
    return operation is Operation.MUL and bool(np.abs(stored).min() >= MASKING_FACTOR)
