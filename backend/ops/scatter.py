"""The ops that write values into a copy of a tensor, at the places that indices name."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.arithmetic import emit_wrap
from backend.ops.base import InvalidNodeError, Node, NodeError, Op, reads
from backend.ops.concat import emit_concat
from backend.ops.gather import emit_gather
from backend.ops.indexing import emit_row_numbers
from backend.ops.remap import emit_reshape, emit_slice
from backend.recipe import Recipe

COMBINATIONS = ("none", "add", "mul", "max", "min", "mean")  # numbered as in shaders/scatter.comp
MOST_UPDATES = 16_000  # along the axis. Each output element looks through them all
LIMIT = f"at most {MOST_UPDATES:,} indices along an axis, unless a ScatterND's are constant"


@dataclass(kw_only=True, eq=False)
class Scatter(Op):
    """It reads values, indices and updates."""

    along: int
    combination: str
    by_element: bool

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide) or self.combination in ("add", "mul")

    def lower(self, recipe: Recipe) -> Layer:
        out, shape, count = self.output.layout, self.output.shape, self.inputs[2].shape[self.along]
        return Layer(
            "scatter",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(COMBINATIONS.index(self.combination), self.by_element),
            parameters=(count, shape[self.along], prod(shape[self.along + 1 :])),
            flops=self.output.size * count,
            loops=4 * count,
            integer=not self.output.is_float,
        )


def _emit_scatter(node: Node, inputs: list[Tensor], along: int, by_element: bool) -> Tensor:
    combination = node.attributes.get("reduction", "none")
    if combination not in COMBINATIONS:
        raise InvalidNodeError(f"its reduction is {combination}")
    if inputs[2].shape[along] > MOST_UPDATES:
        raise NodeError(f"it takes {LIMIT}")
    if combination == "mean":
        node.float_input(0)
    output = node.like(inputs[0])
    result = node.emit(
        Scatter(
            inputs=inputs,
            output=output,
            along=along,
            combination=combination,
            by_element=by_element,
        )
    )
    return emit_wrap(node, result) if combination in ("add", "mul") else result


@reads("ScatterElements", "Scatter", limits=LIMIT)
def read_scatter_elements(node: Node) -> Tensor:
    source, indices, updates, along = node.input(0), node.input(1), node.input(2), node.axis(0)
    if indices.shape != updates.shape or indices.rank != source.rank:
        raise InvalidNodeError("its indices and updates do not match")
    # Fewer indices than values along another axis are filled up with one that names no place.
    parts = {axis: range(size) for axis, size in enumerate(source.shape) if axis != along}
    indices = emit_slice(node, indices, parts, source.shape[along])
    return _emit_scatter(node, [source, indices, emit_slice(node, updates, parts)], along, True)


@reads("ScatterND", limits=LIMIT)
def read_scatter_nd(node: Node) -> Tensor:
    """Exporters write this for an assignment to a slice."""
    source, indices = node.input(0), node.inputs[1]
    if indices is None or not indices.size:
        return source
    rows, count = emit_row_numbers(node, source, indices), prod(indices.shape[:-1])
    rest = source.shape[indices.shape[-1] :]
    if node.input(2).size != count * prod(rest):
        raise InvalidNodeError("its indices and updates do not match")
    source = emit_reshape(node, source, (source.size // prod(rest), *rest))
    updates = emit_reshape(node, node.input(2), (count, *rest))
    if rows.value is None or node.attributes.get("reduction", "none") != "none":
        result = _emit_scatter(node, [source, rows, updates], 0, False)
    else:  # it is known which rows come from where
        picks = np.arange(source.shape[0])
        picks[rows.value.ravel()] = len(picks) + np.arange(count)
        result = emit_gather(node, emit_concat(node, [source, updates], 0), 0, node.literal(picks))
    return emit_reshape(node, result, node.output.shape)
