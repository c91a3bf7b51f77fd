"""The op that moves values by a table of indices along one axis, or blends a few such values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor, constant, is_wide
from backend.ops.base import InvalidNodeError, Node, Op, reads
from backend.ops.lookup import codes_of, emit_lookup
from backend.ops.remap import emit_layout, emit_slice
from backend.ops.tables import column_ranges, in_parts
from backend.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class Gather(Op):
    """It reads values, indices and, to blend along the indices' last axis, weights."""

    along: int
    by_element: bool = False  # each output element has an index of its own

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return wide[0]

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return wide[0]

    def settle(self, recipe: Recipe) -> list[Op]:
        table, *others = self.inputs
        values, across = table.value, table.axis
        if values is None or self.by_element or across == self.along:
            return [self]
        if len(column_ranges(table.shape[across], 4, 16 * table.layout.pixels, recipe)) == 1:
            return [self]  # it fits even in fp32
        in_half = (
            table.is_float and recipe.precision_of(self.nodes) != "fp32" and not is_wide(values)
        )
        slice_bytes = (8 if in_half else 16) * table.layout.pixels

        def part(columns: slice, output: Tensor) -> Op:
            some = values[(*[slice(None)] * across, columns)]
            inputs = [constant(f"{output.name}\0table", some, across), *others]
            return replace(self, inputs=inputs, output=output)

        ranges = column_ranges(table.shape[across], 4, slice_bytes, recipe)
        return in_parts(self, self.output.axis, ranges, part)

    def lower(self, recipe: Recipe) -> Layer:
        source, indices, *weights = self.inputs
        out, taps = self.output.layout, indices.shape[-1] if weights else 1
        count = indices.shape[self.along] if self.by_element else indices.size // taps
        return Layer(
            "gather",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(source.axis != self.along and not self.by_element, self.by_element, taps),
            parameters=(count, source.shape[self.along], prod(source.shape[self.along + 1 :])),
            flops=2 * taps * self.output.size if weights else 0,
            integer=not self.output.is_float,
        )


def emit_gather(node: Node, source: Tensor, along: int, indices: Tensor) -> Tensor:
    along %= source.rank
    limit = source.shape[along]
    if indices.value is not None and not np.all(
        (-limit <= indices.value) & (indices.value < limit)
    ):
        raise InvalidNodeError(f"an index is outside its axis of {limit}")
    shape = source.shape[:along] + indices.shape + source.shape[along + 1 :]
    # The output keeps the source's channel axis, so that whole texels move.
    axis = source.axis if source.axis < along else source.axis + indices.rank - 1
    output = node.tensor(shape, source.dtype, axis)
    return node.emit(Gather(inputs=[source, indices], output=output, along=along))


def emit_blend(
    node: Node, source: Tensor, along: int, indices: np.ndarray, weights: np.ndarray
) -> Tensor:
    """Output i along the axis is the sum of weights[i] times the source at indices[i]."""
    shape = list(source.shape)
    shape[along] = len(indices)
    inputs = [source, node.literal(indices), node.literal(weights, np.float32)]
    return node.emit(Gather(inputs=inputs, output=node.like(source, shape), along=along))


@reads("Gather")
def read_gather(node: Node) -> Tensor:
    source, along, indices = node.input(0), node.axis(0), node.input(1)
    if along == 0 and (table := codes_of(source)):
        return emit_lookup(node, table, indices)
    return emit_gather(node, source.expanded(), along, indices)


@reads("GatherElements")
def read_gather_elements(node: Node) -> Tensor:
    source, indices, along = node.input(0), node.input(1), node.axis(0)
    parts = {axis: range(size) for axis, size in enumerate(indices.shape) if axis != along}
    source = emit_slice(node, source, parts)
    inputs = [source, emit_layout(node, indices, source.axis)]
    output = node.like(source, indices.shape)
    return node.emit(Gather(inputs=inputs, output=output, along=along, by_element=True))
