"""Running sums and products along an axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import INT, Tensor
from backend.ops.base import Node, Op, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.reduce import Reduction, emit_reduce
from backend.ops.remap import emit_reshape
from backend.recipe import Recipe

# Up to this length, each output of a sum of integers adds up its own terms, all at once.
LONGEST_SIDE_BY_SIDE = 2048


@dataclass(kw_only=True, eq=False)
class Scan(Op):
    """Along the second of three axes. The third holds the channels."""

    product: bool
    exclusive: bool
    reverse: bool

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return True

    def lower(self, recipe: Recipe) -> Layer:
        outer, length, _ = self.output.shape
        return Layer(
            "scan",
            fit_grid(outer, self.output.layout.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(self.product, self.exclusive, self.reverse),
            parameters=(length,),
            flops=self.output.size,
            loops=length,
            integer=not self.output.is_float,
        )


@reads("CumSum", "CumProd")
def read_cumulative(node: Node) -> Tensor:
    source, product = node.input(0), node.op_type == "CumProd"
    along = int(node.weights(1).item()) % source.rank
    exclusive, reverse = (bool(node.attributes.get(name)) for name in ("exclusive", "reverse"))
    outer, inner = prod(source.shape[:along]), prod(source.shape[along + 1 :])
    length = source.shape[along]
    if source.is_float or product or length > LONGEST_SIDE_BY_SIDE:
        source = emit_reshape(node, source, (outer, length, inner), -1)
        output = node.like(source)
        result = node.emit(
            Scan(
                inputs=[source],
                output=output,
                product=product,
                exclusive=exclusive,
                reverse=reverse,
            )
        )
    else:  # positions that are counted from a mask, as in RoBERTa
        counted = np.tri(length, k=-exclusive)
        counted = counted.T if reverse else counted
        source = emit_reshape(node, source, (outer, 1, length, inner))
        terms = emit_elementwise(node, Operation.MUL, source, node.literal(counted[..., None], INT))
        result = emit_reduce(node, terms, [2], Reduction.SUM)
    return emit_reshape(node, result, node.output.shape)
