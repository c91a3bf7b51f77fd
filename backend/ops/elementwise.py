"""The op that works on one element of each of up to three tensors, with broadcasting."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import prod

import numpy as np

from backend.layer import Layer, Target, fit_grid
from backend.ops.activation import NO_ACTIVATION, Activation
from backend.ops.base import Node, NodeError, Op
from backend.ops.remap import emit_reshape
from backend.tensor import Tensor
from backend.variant import Variant

MOST_AXES = 5  # the length of `axes` in shaders/elementwise.comp

# Numbered as in shaders/operations.glsl.
Operation = IntEnum(
    "Operation",
    "COPY ADD SUB MUL DIV MIN MAX MOD FMOD POW PRELU EQUAL LESS LESS_OR_EQUAL WHERE "
    "ABS NEG SIGN NONZERO FLOOR CEIL ROUND SQRT RECIPROCAL EXP LOG ERF SIN COS SOFTPLUS IS_NAN "
    "EXPM1 LOG1P",
    start=0,
)


@dataclass(kw_only=True, eq=False)
class Elementwise(Op):
    """activation(operation(*inputs)). The inputs have the output's rank and channel axis."""

    operation: Operation = Operation.COPY
    activation: Activation = NO_ACTIVATION

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        first, last = self.inputs[0], self.inputs[-1]
        if self.activation.is_bounded:
            return False
        if self.operation is Operation.DIV and wide[1] and first.value is None:
            return False  # the end of a normalization
        return (
            any(wide)
            or self.operation in (Operation.EXP, Operation.EXPM1, Operation.POW)
            or (self.operation is Operation.MUL and first.name == last.name)
            or (
                self.operation is Operation.COPY and not first.is_float and first.dtype.itemsize > 1
            )
        )

    def lower(self, variant: Variant, target: Target) -> Layer:
        out, axes = self.output.layout, self._pixel_axes()
        table = axes + [[1, 0, 0, 0]] * (MOST_AXES - len(axes))
        return Layer(
            "elementwise",
            fit_grid(out.pixels, out.slices, target),
            tuple(self.inputs),
            self.output,
            constants=(self.operation, self.activation.kind, len(axes)),
            parameters=(*(number for row in table for number in row), *self.activation.parameters),
            flops=self.output.size,
            integer=not any(tensor.is_float for tensor in self.inputs),
        )

    def _pixel_axes(self) -> list[list[int]]:
        """From the last axis: its size, and each input's stride in pixels. Like ones are joined."""
        rows: list[list[int]] = []
        others = [axis for axis in range(self.output.rank) if axis != self.output.axis]
        for place, axis in reversed(list(enumerate(others))):
            size = self.output.shape[axis]
            strides = [
                prod(t.shape[inner] for inner in others[place + 1 :]) if t.shape[axis] > 1 else 0
                for t in self.inputs
            ] + [0] * (3 - len(self.inputs))
            if rows and strides == [stride * rows[-1][0] for stride in rows[-1][1:]]:
                rows[-1][0] *= size
            elif size > 1:
                rows.append([size, *strides])
        return rows


def emit_elementwise(
    node: Node,
    operation: Operation,
    *operands: Tensor,
    dtype: np.dtype | None = None,
    activation: Activation = NO_ACTIVATION,
) -> Tensor:
    shape = np.broadcast_shapes(*(tensor.shape for tensor in operands))
    if len(shape) > MOST_AXES + 1:
        raise NodeError(f"it has more than {MOST_AXES + 1} axes")
    # The largest operand that is computed keeps its layout, and the others follow it.
    leader = max(operands, key=lambda tensor: (tensor.value is None, tensor.size))
    axis = leader.axis - leader.rank if leader.size > 1 else -1
    inputs = [emit_reshape(node, t, (1,) * (len(shape) - t.rank) + t.shape, axis) for t in operands]
    output = node.tensor(shape, dtype or operands[0].dtype, axis)
    return node.emit(
        Elementwise(inputs=inputs, output=output, operation=operation, activation=activation)
    )
