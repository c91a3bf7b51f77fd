"""The op that works on one element of each of up to three tensors, with broadcasting."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.activation import NO_ACTIVATION, Activation
from backend.ops.base import Node, NodeError, Op
from backend.ops.broadcast import MOST_AXES, pixel_axes
from backend.ops.remap import emit_reshape
from backend.recipe import Recipe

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

    def lower(self, recipe: Recipe) -> Layer:
        out, (rank, axes) = self.output.layout, pixel_axes(self.inputs, self.output)
        return Layer(
            "elementwise",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(rank, self.operation, self.activation.kind),
            parameters=(*axes, *self.activation.parameters),
            flops=self.output.size,
            integer=not any(tensor.is_float for tensor in self.inputs),
        )


def emit_elementwise(
    node: Node,
    operation: Operation,
    *operands: Tensor,
    dtype: np.dtype | None = None,
    activation: Activation = NO_ACTIVATION,
) -> Tensor:
    inputs, shape, axis = broadcast_operands(node, operands)
    output = node.tensor(shape, dtype or operands[0].dtype, axis)
    return node.emit(
        Elementwise(inputs=inputs, output=output, operation=operation, activation=activation)
    )


def broadcast_operands(
    node: Node, operands: Sequence[Tensor]
) -> tuple[list[Tensor], tuple[int, ...], int]:
    """The operands in one rank and layout, and their result's shape and channel axis."""
    shape = np.broadcast_shapes(*(tensor.shape for tensor in operands))
    if len(shape) > MOST_AXES + 1:
        raise NodeError(f"it has more than {MOST_AXES + 1} axes")
    # The largest operand that is computed keeps its layout, and the others follow it.
    leader = max(operands, key=lambda tensor: (tensor.value is None, tensor.size))
    axis = leader.axis - leader.rank if leader.size > 1 else -1
    inputs = [emit_reshape(node, t, (1,) * (len(shape) - t.rank) + t.shape, axis) for t in operands]
    return inputs, shape, axis
