"""How a kernel finds the pixels of operands that are broadcast; see shaders/broadcast.glsl."""

from collections.abc import Sequence
from math import prod

from backend.ir.tensor import Tensor

MOST_AXES = 5  # the length of `axes`


def pixel_axes(inputs: Sequence[Tensor], output: Tensor) -> tuple[int, tuple[int, ...]]:
    """RANK, and the numbers of `axes`. Neighbouring axes that run on in every input are joined."""
    rows: list[list[int]] = []
    others = [axis for axis in range(output.rank) if axis != output.axis]
    for place, axis in reversed(list(enumerate(others))):
        size = output.shape[axis]
        strides = [
            prod(t.shape[inner] for inner in others[place + 1 :]) if t.shape[axis] > 1 else 0
            for t in inputs
        ] + [0] * (3 - len(inputs))
        if rows and strides == [stride * rows[-1][0] for stride in rows[-1][1:]]:
            rows[-1][0] *= size
        elif size > 1:
            rows.append([size, *strides])
    table = rows + [[1, 0, 0, 0]] * (MOST_AXES - len(rows))
    return len(rows), tuple(number for row in table for number in row)
