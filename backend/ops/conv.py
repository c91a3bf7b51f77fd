"""Convolution, with its fused bias, activations and residual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.layer import Layer, Target, fit_grid
from backend.ops import conv_tiles
from backend.ops.activation import NO_ACTIVATION, Activation
from backend.ops.base import Node, NodeError, Op, reads
from backend.ops.remap import emit_layout
from backend.ops.window import Window, read_window
from backend.tensor import Tensor, ceil_div, pad_axis
from backend.variant import Variant

# The input rows that a depthwise invocation may hold in registers.
MOST_DEPTHWISE_ROWS = 9
# A half sum of more terms than this loses too many of them, so it is done in fp32.
LONGEST_HALF_SUM = 8192


@dataclass(kw_only=True, eq=False)
class Conv(Op):
    """last_activation(activation(conv(inputs[0]) + bias) + inputs[1]), the residual optional."""

    weights: np.ndarray  # output channel, input channel in its group, height, width
    bias: np.ndarray
    window: Window = Window()  # noqa: RUF009 (it is frozen)
    groups: int = 1
    activation: Activation = NO_ACTIVATION
    last_activation: Activation = NO_ACTIVATION

    @property
    def has_residual(self) -> bool:
        return len(self.inputs) == 2

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide[1:])

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return self.makes_wide(wide) or self.weights[0].size > LONGEST_HALF_SUM

    def lower(self, variant: Variant, target: Target) -> Layer:
        if self.groups == self.inputs[0].layout.channels == self.output.layout.channels:
            return self._lower_depthwise(variant, target)
        return self._lower_general(variant, target)

    def _lower_depthwise(self, variant: Variant, target: Target) -> Layer:
        out, window = self.output.layout, self.window
        rows = 4
        while rows > 1 and (
            rows > out.height
            or out.texels < rows * target.busy_lanes // 2
            or (rows - 1) * window.stride[0] + window.span[0] > MOST_DEPTHWISE_ROWS
        ):
            rows //= 2
        columns = out.batch * ceil_div(out.height, rows) * out.width
        taps = pad_axis(np.column_stack([self.weights.reshape(out.channels, -1), self.bias]), 1, 2)
        return Layer(
            "depthwise",
            fit_grid(columns, out.slices, target, variant.workgroup),
            tuple(self.inputs),
            self.output,
            defines={"ROWS": rows, "COLUMN": (rows - 1) * window.stride[0] + window.span[0]},
            constants=self._constants(),
            parameters=self._parameters(),
            weights=pad_axis(taps, 0, 4).reshape(out.slices, 4, -1).transpose(0, 2, 1),
            flops=self._flops(),
            windowed=True,
        )

    def _lower_general(self, variant: Variant, target: Target) -> Layer:
        out = self.output.layout
        per_group = out.channels // self.groups
        work = conv_tiles.Work(
            out.pixels, out.slices, ceil_div(self.weights.shape[1], 4), self.window.taps
        )
        tile = conv_tiles.choose_tile(work, variant.workgroup, target)
        matrix = self._tile_matrices(4 * tile.slices)
        tiles, _, depth, _ = matrix.shape
        # For each tile: [tap][input channel][output channel], then the bias in pairs of texels.
        biases = pad_axis(pad_axis(self.bias, 0, 4 * tile.slices).reshape(tiles, -1), 1, 8)
        weights = np.column_stack([matrix.transpose(0, 3, 2, 1).reshape(tiles, -1), biases])
        pointwise = self.window == Window()
        return Layer(
            "conv",
            conv_tiles.tile_grid(work, tile, variant.workgroup, target),
            tuple(self.inputs),
            self.output,
            defines={"PIXELS": tile.pixels, "SLICES": tile.slices, "SHARED": int(tile.split > 1)},
            constants=(*self._constants(), pointwise, self.groups > 1),
            parameters=(*self._parameters(), depth // 4, self.weights.shape[1], per_group),
            weights=weights,
            flops=self._flops(),
            windowed=not pointwise,
        )

    def _tile_matrices(self, width: int) -> np.ndarray:
        """The weights as [tile][output channel in it][input channel][tap], padded with zeros.

        With groups, a tile reads only the run of input slices that its groups touch, so
        groups of any size work. conv.comp finds the start of that run as `first` does here.
        """
        outputs, group_inputs = self.weights.shape[:2]
        weights = self.weights.reshape(outputs, group_inputs, -1)
        if self.groups == 1:
            padded = pad_axis(pad_axis(weights, 0, width), 1, 4)
            return padded.reshape(-1, width, *padded.shape[1:])
        channel = np.arange(outputs)
        start = channel // (outputs // self.groups) * group_inputs
        first = start[channel // width * width] // 4
        depth = ceil_div(int((start + group_inputs - 4 * first).max()), 4)
        first = np.minimum(first, self.inputs[0].layout.slices - depth)
        sparse = np.zeros((outputs, 4 * depth, self.window.taps), weights.dtype)
        sparse[channel[:, None], (start - 4 * first)[:, None] + np.arange(group_inputs)] = weights
        return pad_axis(sparse, 0, width).reshape(-1, width, *sparse.shape[1:])

    def _constants(self) -> tuple[int, ...]:
        return *self.window.constants, self.activation.kind, self.last_activation.kind

    def _parameters(self) -> tuple[float, ...]:
        return *self.activation.parameters, *self.last_activation.parameters

    def _flops(self) -> int:
        return 2 * self.weights.size * self.output.layout.pixels


@reads("Conv", limits="1D and 2D; constant weights")
def read_conv(node: Node) -> Tensor:
    weights, bias = node.weights(1), node.constant(2)
    window = read_window(node, weights.shape[2:])
    source, groups = node.float_input(0), node.attributes.get("group", 1)
    outputs = len(weights)
    if bias is None:
        bias = np.zeros(outputs, weights.dtype)
    if weights.shape[1] * groups != source.shape[1] or outputs % groups or bias.shape != (outputs,):
        raise NodeError(f"its weights {weights.shape} or bias do not fit its input {source.shape}")
    source = emit_layout(node, source, 1)
    return node.emit(
        Conv(
            inputs=[source],
            output=node.like(source, node.output.shape),
            weights=weights.reshape(outputs, -1, *window.kernel),
            bias=bias,
            window=window,
            groups=groups,
        )
    )
