"""Softmax over the channels."""

from dataclasses import dataclass
from math import prod

from backend.layer import DEFAULT_GROUP, Grid, Layer, Target
from backend.ops.base import Node, Op, reads
from backend.ops.remap import emit_reshape
from backend.variant import Variant


@dataclass(kw_only=True, eq=False)
class Softmax(Op):
    def lower(self, variant: Variant, target: Target) -> Layer:
        out = self.output.layout
        split = 1
        while split < DEFAULT_GROUP and 4 * split < out.slices:
            split *= 2
        return Layer(
            "softmax",
            Grid(out.pixels, 1, DEFAULT_GROUP // split, 1, split),
            tuple(self.inputs),
            self.output,
            flops=4 * self.output.size,
        )


@reads("Softmax")
def read_softmax(node: Node) -> None:
    source = node.input(0)
    shape = source.shape
    if node.opset < 13:  # it spans every axis from `axis` on
        axis = node.attributes.get("axis", 1)
        source = emit_reshape(node, source, (prod(shape[:axis]), prod(shape[axis:])))
    elif (axis := node.attributes.get("axis", -1) % len(shape)) != 1:
        source = emit_reshape(node, source, (prod(shape[:axis]), *shape[axis:]))
    result = node.emit(Softmax(inputs=[source], output=node.temporary(source.shape)))
    emit_reshape(node, result, shape)
