"""Convolution, with its fused bias, activations and residual."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor, ceil_div, pad_axis
from backend.ops import tiles, winograd
from backend.ops.activation import NO_EPILOGUE, Epilogue
from backend.ops.base import Op
from backend.ops.tunable import Tunable, in_turns, workgroups
from backend.ops.window import Window
from backend.recipe import Choice, Recipe

# The input rows that a depthwise invocation may hold in registers.
MOST_DEPTHWISE_ROWS = 9
# A half sum of more terms than this loses too many of them, so it is done in fp32.
LONGEST_HALF_SUM = 8192
# With fewer slices in or out, Winograd's transforms cost more than it saves.
LEAST_WINOGRAD_SLICES = 16
# Nor do its two extra dispatches pay, unless each lane of the GPU saves this many operations.
LEAST_WINOGRAD_FLOPS_A_LANE = 4096


@dataclass(kw_only=True, eq=False)
class Conv(Tunable):
    """Its second input, if it has one, is the residual."""

    weights: np.ndarray  # output channel, input channel in its group, height, width
    bias: np.ndarray
    window: Window = Window()  # noqa: RUF009 (it is frozen)
    groups: int = 1
    epilogue: Epilogue = NO_EPILOGUE

    @property
    def has_residual(self) -> bool:
        return len(self.inputs) == 2

    @property
    def is_depthwise(self) -> bool:
        return self.groups == self.inputs[0].layout.channels == self.output.layout.channels

    @property
    def is_pointwise(self) -> bool:
        return self.window == Window()

    @property
    def flops(self) -> int:
        return 2 * self.weights.size * self.output.layout.pixels

    @property
    def tuning_key(self) -> str:
        window = self.window
        sides = (
            self.inputs[0].shape,
            self.output.shape,
            window.kernel,
            window.stride,
            window.dilation,
        )
        words = ("x".join(map(str, side)) for side in sides)
        return "conv {} to {} kernel {} stride {} dilation {} groups {}".format(*words, self.groups)

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide[1:])

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return self.makes_wide(wide) or self.weights[0].size > LONGEST_HALF_SUM

    def scaled(self, scale: np.ndarray, shift: np.ndarray) -> "Conv":
        """With each output channel's sum times its scale, plus its shift."""
        weights = self.weights if np.all(scale == 1) else self.weights * scale.reshape(-1, 1, 1, 1)
        return replace(self, weights=weights, bias=self.bias * scale + shift)

    def default_choice(self, recipe: Recipe) -> Choice:
        if self.is_depthwise:
            texels, group = self.output.layout.texels, recipe.workgroup
            busy = (r for r in self._depthwise_rows() if 2 * texels >= r * recipe.busy_lanes)
            return Choice("depthwise", max(busy, default=1), 1, 1, group)
        direct, *others = self._works(recipe)
        pays = (
            min(direct.depth, direct.slices) >= LEAST_WINOGRAD_SLICES
            and self.flops >= LEAST_WINOGRAD_FLOPS_A_LANE * recipe.busy_lanes
        )
        work = others[0] if others and pays else direct
        return tiles.default_tile(work, recipe.workgroup, recipe)

    def alternatives(self, recipe: Recipe) -> list[Choice]:
        groups = workgroups(recipe)
        if self.is_depthwise:
            return [Choice("depthwise", r, 1, 1, g) for g in groups for r in self._depthwise_rows()]
        each = (tiles.other_tiles(work, groups, recipe) for work in self._works(recipe))
        return in_turns(*each)

    def parts(self, choice: Choice, recipe: Recipe) -> list[Op]:
        if choice.algorithm != "winograd":
            return super().parts(choice, recipe)
        source, out = self.inputs[0], self.output.layout
        weights = winograd.transform_weights(self.weights, 4 * choice.slices)
        before, after = (
            Tensor(
                f"{self.output.name}\0{name}",
                (out.batch, channels, *winograd.patches(out.height, out.width)),
                axis=1,
            )
            for name, channels in (
                ("in", winograd.PLACES * weights.shape[1]),
                ("out", len(weights)),
            )
        )
        return [
            winograd.InputTransform(inputs=[source], output=before, window=self.window),
            Conv(
                inputs=[before],
                output=after,
                weights=weights,
                bias=np.zeros(len(weights), np.float32),
                groups=winograd.PLACES,
                choice=replace(choice, algorithm="direct"),
            ),
            winograd.OutputTransform(
                inputs=[after, *self.inputs[1:]],
                output=self.output,
                bias=self.bias,
                epilogue=self.epilogue,
            ),
        ]

    def lower(self, recipe: Recipe) -> Layer:
        return self.epilogue.added_to(self.without_slopes(recipe))

    def without_slopes(self, recipe: Recipe) -> Layer:
        assert self.choice is not None
        if self.is_depthwise:
            return self._lower_depthwise(self.choice, recipe)
        return self._lower_direct(self.choice, recipe)

    def depthwise_weights(self) -> np.ndarray:
        """For each slice its taps and then its bias, in whole pairs of texels."""
        taps = np.column_stack([self.weights.reshape(len(self.bias), -1), self.bias])
        taps = pad_axis(pad_axis(taps, 1, 2), 0, 4)
        return taps.reshape(-1, 4, taps.shape[1]).transpose(0, 2, 1)

    def _works(self, recipe: Recipe) -> list[tiles.Work]:
        """The matrix product of each algorithm that can compute this, the direct one first."""
        out, depth = self.output.layout, ceil_div(self.weights.shape[1], 4)
        works = [tiles.Work("direct", out.pixels, out.slices, depth, taps=self.window.taps)]
        plain = replace(self.window, pad_before=(0, 0), pad_after=(0, 0))
        if plain == Window((3, 3)) and self.groups == 1 and depth > 1:
            high, wide = winograd.patches(out.height, out.width)
            pixels, slices = out.batch * high * wide, winograd.PLACES * out.slices
            # Winograd's tensors are four times as large, so it is offered only where they fit.
            limits, texels = recipe.gpu.limits, pixels * max(slices, winograd.PLACES * depth)
            if texels <= min(limits.storage_range // 16, limits.image_2d**2 // 8):
                works.append(tiles.Work("winograd", pixels, slices, depth))
        return works

    def _depthwise_rows(self) -> list[int]:
        most = self.output.layout.height
        return [1, *(r for r in (2, 4) if r <= most and self._column(r) <= MOST_DEPTHWISE_ROWS)]

    def _column(self, rows: int) -> int:
        return (rows - 1) * self.window.stride[0] + self.window.span[0]

    def _lower_depthwise(self, choice: Choice, recipe: Recipe) -> Layer:
        return replace(self._depthwise_layer(choice, recipe), weights=self.depthwise_weights())

    def _depthwise_layer(self, choice: Choice, recipe: Recipe) -> Layer:
        out, rows = self.output.layout, choice.pixels
        columns = out.batch * ceil_div(out.height, rows) * out.width
        return Layer(
            "depthwise",
            fit_grid(columns, out.slices, recipe, choice.workgroup),
            tuple(self.inputs),
            self.output,
            defines={"ROWS": rows, "COLUMN": self._column(rows)},
            constants=(*self.window.constants, *self.epilogue.constants),
            parameters=self.epilogue.parameters,
            flops=self.flops,
            windowed=True,
        )

    def _lower_direct(self, choice: Choice, recipe: Recipe) -> Layer:
        matrix = self._tile_matrices(self.weights, 4 * choice.slices)
        count, _, depth, _ = matrix.shape
        # For each tile: [tap][input channel][output channel], then the bias in pairs of texels.
        biases = pad_axis(pad_axis(self.bias, 0, 4 * choice.slices).reshape(count, -1), 1, 8)
        weights = np.column_stack([matrix.transpose(0, 3, 2, 1).reshape(count, -1), biases])
        return replace(self._direct_layer(choice, depth // 4, recipe), weights=weights)

    def _direct_layer(self, choice: Choice, depth: int, recipe: Recipe) -> Layer:
        pointwise, (outputs, group_inputs) = self.is_pointwise, self.weights.shape[:2]
        return Layer(
            "conv",
            tiles.tile_grid(self._works(recipe)[0], choice, recipe),
            tuple(self.inputs),
            self.output,
            defines=tiles.tile_defines(choice),
            constants=(
                *self.window.constants,
                *self.epilogue.constants,
                pointwise,
                self.groups > 1,
            ),
            parameters=(
                *self.epilogue.parameters,
                depth,
                group_inputs,
                outputs // self.groups,
            ),
            flops=self.flops,
            loops=self.window.taps * (depth + choice.split),
            windowed=not pointwise,
        )

    def _tile_matrices(self, weights: np.ndarray, width: int) -> np.ndarray:
        """The weights as [tile][output channel in it][input channel][tap], padded with zeros.

        With groups, a tile reads only the run of input slices that its groups touch, so
        groups of any size work. conv.comp finds the start of that run as `first` does here.
        """
        outputs, group_inputs = weights.shape[:2]
        weights = weights.reshape(outputs, group_inputs, -1)
        if self.groups == 1 or (outputs // self.groups % width == 0 and group_inputs % 4 == 0):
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
