"""Concatenation, of up to three tensors at a time."""

from dataclasses import dataclass
from math import prod

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.base import Node, Op, reads
from backend.recipe import Recipe

MOST_INPUTS = 3  # with the output, the four storage buffers that every GPU allows


@dataclass(kw_only=True, eq=False)
class Concat(Op):
    along: int

    def lower(self, recipe: Recipe) -> Layer:
        out = self.output.layout
        runs = [prod(tensor.shape[self.along :]) for tensor in self.inputs]
        whole_texels = all(tensor.axis == self.output.axis for tensor in self.inputs) and (
            self.along != self.output.axis
            or all(tensor.layout.channels % 4 == 0 for tensor in self.inputs[:-1])
        )
        return Layer(
            "concat",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(whole_texels,),
            parameters=(*runs, 0)[:MOST_INPUTS],
            integer=not self.output.is_float,
        )


@reads("Concat")
def read_concat(node: Node) -> Tensor:
    parts = [tensor for tensor in node.inputs if tensor and tensor.size]
    return emit_concat(node, parts, node.attributes["axis"] % node.output.rank)


def emit_concat(node: Node, parts: list[Tensor], along: int) -> Tensor:
    model = next((tensor for tensor in parts if tensor.value is None), parts[0])

    def join(some: list[Tensor]) -> Tensor:
        shape = list(model.shape)
        shape[along] = sum(tensor.shape[along] for tensor in some)
        if len(some) == 1:
            return some[0]
        return node.emit(Concat(inputs=some, output=node.like(model, shape), along=along))

    while len(parts) > 1:
        parts = [join(parts[i : i + MOST_INPUTS]) for i in range(0, len(parts), MOST_INPUTS)]
    return parts[0]
