"""TopK, as a merge sort of places. It takes a dispatch each time that the row's length doubles."""

from dataclasses import dataclass

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import INT, Tensor, ceil_div
from backend.ops.base import Node, Op, reads
from backend.ops.gather import Gather
from backend.ops.remap import emit_layout, emit_transpose
from backend.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class Merge(Op):
    """It reads rows of values and, after the first round, the last round's places."""

    span: int  # of the values that each run stands for
    count: int  # the most places that a run keeps
    largest: bool

    def lower(self, recipe: Recipe) -> Layer:
        out = self.output.layout
        return Layer(
            "merge",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(self.largest,),
            parameters=(self.span, min(self.span, self.count), min(2 * self.span, self.count)),
            flops=self.output.size * self.count.bit_length(),
            integer=not self.inputs[0].is_float,
        )


@reads("TopK")
def read_top_k(node: Node) -> list[Tensor | None]:
    source, along = node.input(0), node.axis(-1)
    order = list(range(source.rank))
    order[along], order[-1] = order[-1], order[along]
    rows = emit_layout(node, emit_transpose(node, source, order), -1)
    (*others, length), count = rows.shape, node.output.shape[along]
    inputs, largest = [rows], bool(node.attributes.get("largest", 1))
    for span in (1 << power for power in range(max(1, (length - 1).bit_length()))):
        slots = ceil_div(length, 2 * span) * min(2 * span, count)
        places = node.tensor((*others, slots), INT, -1)
        node.emit(Merge(inputs=inputs, output=places, span=span, count=count, largest=largest))
        inputs = [rows, places]
    values = None
    if node.wants(0):
        values = node.like(rows, places.shape)
        node.emit(Gather(inputs=inputs, output=values, along=len(others), by_element=True))
    return [
        emit_transpose(node, result, order) if result and node.wants(index) else None
        for index, result in enumerate((values, places))
    ]
