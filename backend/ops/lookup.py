"""Rows of an embedding table that stays integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.quantization import CODE_BITS, Quantized, in_sections, in_words
from backend.ir.tensor import Tensor, ceil_div
from backend.ops.base import Node, Op
from backend.ops.tables import column_ranges, in_parts
from backend.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class Lookup(Op):
    """Its input is the rows' indices."""

    table: Quantized  # a matrix

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return True

    def settle(self, recipe: Recipe) -> list[Op]:
        table, (rows, width), block = self.table, self.table.shape, self.table.blocks[1]
        if self.output.shape[-1] != width:
            return [self]
        step = block if block < width else 4  # a part holds whole blocks, or shares each row's
        factors = 5 * len(table.scales)  # the bytes of a column of scales and zeros
        step_bytes = ceil_div(rows * step * table.bits, 8) + factors * (block < width)
        ranges = column_ranges(width, step, step_bytes, recipe, spare=factors + 64)  # with padding

        def part(columns: slice, output: Tensor) -> Op:
            blocks = slice(columns.start // block, ceil_div(columns.stop, block))
            some = table.codes[:, columns], table.scales[:, blocks], table.zeros[:, blocks]
            return replace(self, output=output, table=Quantized(*some, table.blocks, table.bits))

        return in_parts(self, self.output.rank - 1, ranges, part)

    def lower(self, recipe: Recipe) -> Layer:
        out, table = self.output.layout, self.table
        words, (_, *starts) = in_sections(
            in_words(table.codes, table.bits), table.scales, in_words(table.zeros, 8)
        )
        return Layer(
            "lookup",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(table.bits,),
            parameters=(*table.shape, *table.blocks, table.scales.shape[1], *starts),
            weights=words,
        )


def codes_of(table: Tensor) -> Quantized | None:
    """Of a dequantized table, or of one of bytes, whose rows are dequantized afterwards."""
    if table.value is None or table.dtype.name not in CODE_BITS:
        return table.quantized
    one = np.ones((1,) * table.rank)
    return Quantized.of(table.value, one, np.zeros_like(one, table.dtype), table.shape)


def emit_lookup(node: Node, table: Quantized, indices: Tensor) -> Tensor:
    rows, *rest = table.shape
    output = node.tensor((*indices.shape, *rest), node.output.dtype, -1)
    return node.emit(
        Lookup(inputs=[indices], output=output, table=table.reshaped((rows, prod(rest))))
    )
