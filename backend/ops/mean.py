"""The mean over all the pixels of each channel."""

from dataclasses import dataclass
from math import prod

from backend.layer import DEFAULT_GROUP, Grid, Layer, Target
from backend.ops.base import Node, Op, reads
from backend.ops.remap import emit_reshape, emit_transpose, read_reshape
from backend.variant import Variant

PIXELS_A_STEP = 4  # as in shaders/mean.comp


@dataclass(kw_only=True, eq=False)
class Mean(Op):
    def lower(self, variant: Variant, target: Target) -> Layer:
        source = self.inputs[0].layout
        split = 1
        while split < DEFAULT_GROUP and split * PIXELS_A_STEP < source.height * source.width:
            split *= 2
        return Layer(
            "mean",
            Grid(source.batch, source.slices, 1, DEFAULT_GROUP // split, split),
            tuple(self.inputs),
            self.output,
            flops=self.inputs[0].size,
        )


@reads("GlobalAveragePool", "ReduceMean")
def read_mean(node: Node) -> None:
    source = node.input(0)
    rank = len(source.shape)
    axes = node.argument("axes", 1) if node.op_type == "ReduceMean" else range(2, rank)
    if not axes and node.attributes.get("noop_with_empty_axes"):
        read_reshape(node)
        return
    reduced = sorted({axis % rank for axis in axes or range(rank)})
    kept = [axis for axis in range(rank) if axis not in reduced]
    if kept != [0, 1]:
        if kept + reduced != list(range(rank)):
            source = emit_transpose(node, source, kept + reduced)
        channels = prod(source.shape[: len(kept)])
        source = emit_reshape(node, source, (1, channels, source.size // channels))
    mean = node.emit(Mean(inputs=[source], output=node.temporary(source.shape[:2])))
    emit_reshape(node, mean, node.output.shape)
