"""Floats to integer codes and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import prod
from typing import Any

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.quantization import CODE_BITS, CODE_RANGES, Levels
from backend.ir.tensor import FLOAT, Tensor, ceil_div
from backend.ops.base import InvalidNodeError, Node, NodeError, Op, reads
from backend.ops.broadcast import pixel_axes
from backend.ops.elementwise import broadcast_operands
from backend.ops.gather import emit_gather
from backend.ops.remap import emit_reshape
from backend.recipe import Recipe

INT32_RANGE = -(2**31), 2**31 - 1


class Direction(IntEnum):
    """The same numbers as in shaders/quantize.comp."""

    TO_CODES = 1
    TO_FLOATS = 2
    BOTH = 3


@dataclass(kw_only=True, eq=False)
class Quantize(Op):
    """It reads values, scales and zero points, which have the output's rank and channel axis."""

    direction: Direction
    codes: np.dtype

    @property
    def exact_inputs(self) -> list[Tensor]:
        return [self.inputs[1]]

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return self.codes.itemsize > 1  # half has too few digits for these

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return True

    def lower(self, recipe: Recipe) -> Layer:
        out, (rank, axes) = self.output.layout, pixel_axes(self.inputs, self.output)
        return Layer(
            "quantize",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(rank, self.direction),
            parameters=(*axes, *map(float, CODE_RANGES.get(self.codes.name, INT32_RANGE))),
            flops=self.output.size,
        )


def block_lengths(
    shape: Sequence[int], scales: Sequence[int], attributes: Mapping[str, Any]
) -> tuple[list[int], list[int]]:
    """Along each axis of the values: how many scales there are, and how many values share one."""
    blocks = list(shape)
    if prod(scales) > 1 and shape:
        axis, block = attributes.get("axis", 1) % len(shape), attributes.get("block_size", 0)
        blocks = [1] * len(shape) if block > 0 else blocks
        blocks[axis] = max(block, 1)
    counts = [ceil_div(length, block) for length, block in zip(shape, blocks, strict=True)]
    if tuple(scales) not in (tuple(counts), (prod(counts),)) and prod(scales) != 1:
        raise InvalidNodeError(
            f"its scales or zero points {tuple(scales)} do not fit {tuple(shape)}"
        )
    return counts, blocks


def _fixed_levels(scale: Tensor, zero: Tensor, codes: np.dtype) -> Levels | None:
    """None unless all of a tensor's codes fit in bytes, with one constant scale and zero point."""
    if scale.value is None or zero.value is None or codes.name not in CODE_BITS:
        return None
    if scale.size > 1 or zero.size > 1 or not 0 < scale.value.item() < np.inf:
        return None
    return Levels.of(float(scale.value.item()), int(zero.value.item()), codes)


def emit_quantize(node: Node, direction: Direction, codes: np.dtype, *operands: Tensor) -> Tensor:
    inputs, shape, axis = broadcast_operands(node, operands)
    output = node.tensor(shape, codes, axis)
    if direction is Direction.TO_FLOATS:
        output = replace(output, dtype=FLOAT, levels=_fixed_levels(inputs[1], inputs[2], codes))
    return node.emit(Quantize(inputs=inputs, output=output, direction=direction, codes=codes))


def _spread(node: Node, factors: Tensor) -> Tensor:
    """Scales or zero points in a shape that broadcasts to the first input's."""
    shape = node.input(0).shape
    counts, blocks = block_lengths(shape, factors.shape, node.attributes)
    factors = emit_reshape(node, factors, counts if factors.size > 1 else ())
    for axis, (length, block) in enumerate(zip(shape, blocks, strict=True)):
        if 1 < block < length:
            factors = emit_gather(node, factors, axis, node.literal(np.arange(length) // block))
    return factors


def _read_linear(node: Node, direction: Direction, codes: np.dtype) -> Tensor:
    if codes.name not in CODE_RANGES and (direction, codes) != (Direction.TO_FLOATS, np.int32):
        raise NodeError(f"its codes are {codes}")
    factors = node.input(1), node.optional(2) or node.literal(0)
    return emit_quantize(
        node, direction, codes, node.input(0), *(_spread(node, t) for t in factors)
    )


@reads("QuantizeLinear", limits="to integers of 4, 8 or 16 bits")
def read_quantize(node: Node) -> Tensor:
    return _read_linear(node, Direction.TO_CODES, node.output.dtype)


@reads("DequantizeLinear", limits="from integers of 4, 8, 16 or 32 bits")
def read_dequantize(node: Node) -> Tensor:
    return _read_linear(node, Direction.TO_FLOATS, node.input(0).dtype)
