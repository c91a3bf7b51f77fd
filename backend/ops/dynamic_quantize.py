"""Quantizing by a scale and a zero point that are chosen from the tensor's own values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from backend.ir.layer import DEFAULT_GROUP, Grid, Layer
from backend.ir.tensor import FLOAT, Tensor, ceil_div
from backend.ops.base import Node, Op, reads
from backend.ops.quantize import Direction, emit_quantize
from backend.recipe import Recipe

TEXELS_A_SHARE = 8 * DEFAULT_GROUP
MOST_SHARES = 1024


class Result(IntEnum):
    """The same numbers as in shaders/extremes.comp."""

    SHARES = 0
    SCALE = 1
    ZERO = 2


@dataclass(kw_only=True, eq=False)
class Extremes(Op):
    result: Result

    @property
    def exact_inputs(self) -> list[Tensor]:
        return [] if self.result is Result.SHARES else self.inputs

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return False

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return True

    def lower(self, recipe: Recipe) -> Layer:
        (source,), shares = self.inputs, self.output.layout.pixels
        return Layer(
            "extremes",
            Grid(shares, 1, 1, 1, DEFAULT_GROUP),
            (source,),
            self.output,
            constants=(self.result,),
            flops=2 * source.size,
            loops=source.layout.texels // shares,
        )


@reads("DynamicQuantizeLinear")
def read_dynamic_quantize(node: Node) -> list[Tensor]:
    source, codes = node.float_input(0), node.output.dtype

    def emit(result: Result, values: Tensor, output: Tensor) -> Tensor:
        return node.emit(Extremes(inputs=[values], output=output, result=result))

    count = min(ceil_div(source.layout.texels, TEXELS_A_SHARE), MOST_SHARES)
    shares = emit(Result.SHARES, source, node.tensor((count, 2), FLOAT, -1))
    scale = emit(Result.SCALE, shares, node.tensor((), FLOAT, -1))
    zero = emit(Result.ZERO, shares, node.tensor((), codes, -1))
    return [emit_quantize(node, Direction.TO_CODES, codes, source, scale, zero), scale, zero]
