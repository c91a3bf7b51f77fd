"""Softmax and the norms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.ir.layer import Layer
from backend.ir.tensor import Tensor, pad_axis
from backend.ops.base import InvalidNodeError, Node, NodeError, Op, reads
from backend.ops.broadcast import pixel_axes
from backend.ops.conv import Conv
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.reduce import Reduction, emit_reduce
from backend.ops.remap import emit_layout, emit_reshape
from backend.ops.rows import emit_rows, row_grid
from backend.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class Softmax(Op):
    """Its second input, if it has one, is a mask that is added first."""

    logarithm: bool

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return self.logarithm and any(wide)

    def lower(self, recipe: Recipe) -> Layer:
        rank, axes = pixel_axes(self.inputs, self.output)
        return Layer(
            "softmax",
            row_grid(self.output),
            tuple(self.inputs),
            self.output,
            constants=(rank, self.logarithm),
            parameters=axes,
            flops=4 * self.output.size,
            loops=3 * self.output.layout.slices,
        )


@dataclass(kw_only=True, eq=False)
class Norm(Op):
    """Each pixel's channels, brought to a variance of 1, then scaled and shifted."""

    epsilon: float
    centred: bool = True  # the mean is taken out first
    scale: np.ndarray | float = 1.0  # for each channel, or for all
    shift: np.ndarray | float = 0.0

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return False

    def lower(self, recipe: Recipe) -> Layer:
        pairs = np.empty((self.output.layout.channels, 2), np.float32)
        pairs[:, 0], pairs[:, 1] = self.scale, self.shift
        return Layer(
            "norm",
            row_grid(self.output),
            tuple(self.inputs),
            self.output,
            constants=(self.centred,),
            parameters=(float(self.epsilon),),
            weights=pad_axis(pairs, 0, 4).reshape(-1, 4, 2).transpose(0, 2, 1),
            flops=6 * self.output.size,
            loops=3 * self.output.layout.slices,
        )


@reads("Softmax", "LogSoftmax")
def read_softmax(node: Node) -> Tensor:
    source = node.float_input(0)
    # Before opset 13 it spans every axis from `axis` on.
    rows = emit_rows(
        node, source, range(node.axis(1), source.rank) if node.opset < 13 else [node.axis(-1)]
    )
    op = Softmax(inputs=[rows], output=node.like(rows), logarithm=node.op_type == "LogSoftmax")
    return emit_reshape(node, node.emit(op), source.shape)


def _emit_norm(node: Node, rows: Tensor, shape: Sequence[int], axis: int | None = None) -> Tensor:
    """The norm with no scale or shift. Fusion folds constant ones in."""
    epsilon, centred = node.attributes.get("epsilon", 1e-5), node.op_type != "RMSNormalization"
    op = Norm(inputs=[rows], output=node.like(rows), epsilon=epsilon, centred=centred)
    return emit_reshape(node, node.emit(op), shape, axis)


def _emit_affine(node: Node, result: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    """Apply the node's scale and bias, reshaped to `shape`."""
    for index, operation in ((1, Operation.MUL), (2, Operation.ADD)):
        if operand := node.optional(index):
            operand = emit_reshape(node, operand, shape) if shape else operand
            result = emit_elementwise(node, operation, result, operand)
    return result


@reads("LayerNormalization", "RMSNormalization")
def read_layer_norm(node: Node) -> list[Tensor]:
    source = node.float_input(0)
    axes = range(node.axis(-1), source.rank)
    rows = emit_rows(node, source, axes)
    results = [_emit_affine(node, _emit_norm(node, rows, source.shape, -1))]
    if node.wants(1) or node.wants(2):
        results.append(mean := emit_reduce(node, source, axes, Reduction.MEAN))
    if node.wants(2):
        away = emit_elementwise(node, Operation.SUB, source, mean)
        squares = emit_elementwise(node, Operation.MUL, away, away)
        epsilon = node.literal(node.attributes.get("epsilon", 1e-5), np.float32)
        variance = emit_reduce(node, squares, axes, Reduction.MEAN)
        variance = emit_elementwise(node, Operation.ADD, variance, epsilon)
        results.append(emit_elementwise(node, Operation.POW, variance, node.literal(-0.5)))
    return results


@reads("InstanceNormalization", "GroupNormalization", limits="a scale for each channel")
def read_group_norm(node: Node) -> Tensor:
    source = node.float_input(0)
    batch, channels = source.shape[:2]
    groups = node.attributes.get("num_groups", channels)
    if node.input(1).size != channels or channels % groups:
        raise InvalidNodeError(f"its scale or groups do not fit its {channels} channels")
    rows = emit_reshape(node, source, (batch * groups, source.size // (batch * groups)), -1)
    result = _emit_norm(node, rows, source.shape, 1)
    return _emit_affine(node, result, (channels,) + (1,) * (source.rank - 2))


@reads("BatchNormalization", limits="inference mode; constant statistics")
def read_batch_norm(node: Node) -> Tensor:
    """A 1x1 depthwise convolution, which fusion folds into a convolution before it."""
    source = emit_layout(node, node.float_input(0), 1)
    gain, offset, mean, variance = (node.weights(i).astype(np.float64) for i in range(1, 5))
    if node.attributes.get("training_mode") or gain.shape != source.shape[1:2]:
        raise NodeError("only inference mode with one scale a channel runs")
    scale = gain / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return node.emit(
        Conv(
            inputs=[source],
            output=node.like(source),
            weights=scale.astype(np.float32).reshape(-1, 1, 1, 1),
            bias=(offset - mean * scale).astype(np.float32),
            groups=len(scale),
        )
    )
