"""Winograd's F(2x2, 3x3): 16 products for four outputs, where the direct way takes 36.

Each 4x4 patch of the input is transformed, and each of its 16 places becomes a group of channels.
A grouped 1x1 convolution multiplies them, and a second transform gives the 2x2 outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import ceil_div, pad_axis
from backend.ops.activation import Epilogue
from backend.ops.base import Op
from backend.ops.window import Window
from backend.recipe import Recipe

PLACES = 16
# Twice the textbook's matrix. Applied on both sides, it undoes the input transform's division by 4.
WEIGHT_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.float32)


def transform_weights(weights: np.ndarray, width: int) -> np.ndarray:
    """As [place, output][input][1][1]. Each place has a multiple of `width` outputs."""
    padded = pad_axis(pad_axis(weights, 0, width), 1, 4)
    places = np.kron(WEIGHT_TRANSFORM, WEIGHT_TRANSFORM) @ padded.reshape(-1, 9).T
    return places.reshape(-1, padded.shape[1], 1, 1)


def patches(height: int, width: int) -> tuple[int, int]:
    return ceil_div(height, 2), ceil_div(width, 2)


@dataclass(kw_only=True, eq=False)
class InputTransform(Op):
    window: Window

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return False

    def lower(self, recipe: Recipe) -> Layer:
        return Layer(
            "winograd_input",
            fit_grid(self.output.layout.pixels, self.inputs[0].layout.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=self.window.constants,
            flops=2 * self.output.size,
            windowed=True,
        )


@dataclass(kw_only=True, eq=False)
class OutputTransform(Op):
    """Its second input, if it has one, is the convolution's residual."""

    bias: np.ndarray
    epilogue: Epilogue

    def lower(self, recipe: Recipe) -> Layer:
        layer = Layer(
            "winograd_output",
            fit_grid(self.inputs[0].layout.pixels, self.output.layout.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(*Window().constants, *self.epilogue.constants),
            parameters=self.epilogue.parameters,
            weights=pad_axis(self.bias, 0, 8),
            flops=6 * self.output.size,
        )
        return self.epilogue.added_to(layer)
