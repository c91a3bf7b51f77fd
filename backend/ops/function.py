"""The rarer functions of one element, and the operations on bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.arithmetic import emit_wrap
from backend.ops.base import Node, Op, reads
from backend.ops.broadcast import pixel_axes
from backend.ops.elementwise import Operation, broadcast_operands, emit_elementwise
from backend.recipe import Recipe

# Numbered as in shaders/function.comp.
FunctionKind = IntEnum(
    "FunctionKind", "TAN ASIN ACOS ATAN SINH COSH ASINH ACOSH ATANH AND OR XOR LEFT RIGHT", start=0
)


@dataclass(kw_only=True, eq=False)
class Function(Op):
    kind: FunctionKind

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return self.kind in (FunctionKind.TAN, FunctionKind.SINH, FunctionKind.COSH)

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return True

    def lower(self, recipe: Recipe) -> Layer:
        out, (rank, axes) = self.output.layout, pixel_axes(self.inputs, self.output)
        return Layer(
            "function",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(rank, self.kind),
            parameters=(*axes, min(32, 8 * self.output.dtype.itemsize)),
            flops=self.output.size,
            integer=not self.output.is_float,
        )


def _emit_function(node: Node, kind: str) -> Tensor:
    operands = [node.input(index) for index in range(len(node.inputs))]
    inputs, shape, axis = broadcast_operands(node, operands)
    output = node.tensor(shape, node.output.dtype, axis)
    return node.emit(Function(inputs=inputs, output=output, kind=FunctionKind[kind.upper()]))


@reads("Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")
@reads("BitwiseAnd", "BitwiseOr", "BitwiseXor")
def read_function(node: Node) -> Tensor:
    return _emit_function(node, node.op_type.removeprefix("Bitwise"))


@reads("BitShift")
def read_shift(node: Node) -> Tensor:
    result = _emit_function(node, node.attributes["direction"])
    return emit_wrap(node, result) if node.attributes["direction"] == "LEFT" else result


@reads("BitwiseNot")
def read_bitwise_not(node: Node) -> Tensor:
    dtype = node.output.dtype
    ones = np.iinfo(dtype).max if dtype.kind == "u" and dtype.itemsize < 4 else -1
    return emit_elementwise(node, Operation.SUB, node.literal(ones), node.input(0))
