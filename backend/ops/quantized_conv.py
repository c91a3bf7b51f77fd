"""Convolutions and products whose weights stay integer codes; see shaders/codes.glsl."""

from dataclasses import dataclass, replace
from math import gcd
from typing import Any

import numpy as np

from backend.gpu import INTEGER_DOT
from backend.ir.layer import Layer
from backend.ir.quantization import Levels, Quantized, in_sections, in_words
from backend.ir.tensor import ceil_div, pad_axis
from backend.ops import tiles
from backend.ops.conv import Conv
from backend.recipe import INT8, Choice, Recipe

LONGEST_UNROLLED_ROW = 7  # taps


@dataclass(kw_only=True, eq=False)
class QuantizedConv(Conv):
    """Its `weights` are codes. With an input that has levels too, it can compute in integers."""

    scales: np.ndarray  # output channel, block of input channels
    zeros: np.ndarray  # likewise
    block: int  # input channels that share a scale, or 0 for all
    bits: int
    sum_levels: Levels | None = None  # that the sum is rounded to before a residual or activation

    @property
    def is_integer(self) -> bool:
        return self.inputs[0].levels is not None and self.bits == 8 and not self.block

    @property
    def tuning_key(self) -> str:
        kind = "integer" if self.is_integer else f"int{self.bits} weights"
        return f"{super().tuning_key} {kind}" + (f" blocks {self.block}" if self.block else "")

    def scaled(self, scale: np.ndarray, shift: np.ndarray) -> Conv:
        return replace(self, scales=self.scales * scale[:, None], bias=self.bias * scale + shift)

    def default_choice(self, recipe: Recipe) -> Choice:
        """On a phone, smaller tiles where Mali's compiler would run out of registers."""
        choice = super().default_choice(recipe)
        is_phone = not (recipe.for_graphics_card or recipe.for_software_driver)
        if not is_phone or (choice.pixels, choice.slices) != (4, 2):
            return choice
        if not self._in_integers(recipe):
            return choice if self.is_pointwise else replace(choice, slices=1)
        if INTEGER_DOT not in recipe.features:
            return replace(choice, pixels=2)
        wide = 4 if self.output.layout.slices % 4 == 0 else 2
        return choice if self.is_pointwise else replace(choice, pixels=2, slices=wide)

    def _in_integers(self, recipe: Recipe) -> bool:
        return self.is_integer and recipe.precision == recipe.precision_of(self.nodes) == INT8

    def _works(self, recipe: Recipe) -> list[tiles.Work]:
        """Winograd's weights would be floats. One load of 4-bit codes serves two input slices."""
        direct = super()._works(recipe)[0]
        return [replace(direct, depth=ceil_div(direct.depth, 8 // self.bits))]

    def _lower_depthwise(self, choice: Choice, recipe: Recipe) -> Layer:
        taps = pad_axis(pad_axis(self.weights.reshape(len(self.bias), -1), 0, 4), 1, 4)
        codes = taps.reshape(-1, 4, taps.shape[1]).transpose(0, 2, 1)
        return self._with_codes(self._depthwise_layer(choice, recipe), codes, 4, recipe)

    def _lower_direct(self, choice: Choice, recipe: Recipe) -> Layer:
        width, a_word = 4 * choice.slices, 32 // self.bits
        # Padded as steps, so that what fills a tile stands for zero.
        steps = pad_axis(self._tile_matrices(self._steps(), width), 2, a_word)
        count, _, channels, taps = steps.shape
        zeros = self._by_channel(pad_axis(self.zeros, 0, width), channels)
        codes = (steps + zeros.reshape(count, width, -1, 1)).astype(np.int8)
        codes = codes.reshape(count, width, -1, a_word, taps).transpose(0, 4, 2, 1, 3)
        depth = channels // a_word
        layer = self._direct_layer(choice, depth, recipe)
        defines = {"ONE_STEP": int(depth == 1 and self.window.kernel[1] <= LONGEST_UNROLLED_ROW)}
        if self._in_integers(recipe):
            defines["STEPS"] = _steps_a_turn(depth, choice, recipe)
        constants = *layer.constants, self.block // a_word
        layer = replace(layer, defines=layer.defines | defines, constants=constants)
        return self._with_codes(layer, codes, width, recipe)

    def _by_channel(self, factors: np.ndarray, channels: int) -> np.ndarray:
        """For each output and input channel, from one for each block."""
        if not self.block:
            return factors
        return factors[:, np.minimum(np.arange(channels) // self.block, factors.shape[1] - 1)]

    def _steps(self) -> np.ndarray:
        zeros = self._by_channel(self.zeros, self.weights.shape[1])
        return np.subtract(self.weights, zeros[:, :, None, None], dtype=np.int16)

    def _with_codes(self, layer: Layer, codes: np.ndarray, width: int, recipe: Recipe) -> Layer:
        """`width` is the output channels of a work item, to which the tables are filled up."""
        scales, zeros, offsets = self.scales, self.zeros, np.zeros(0)
        defines = {"BITS": self.bits, "ZEROS": int(zeros.any())}
        if integer := self._in_integers(recipe):
            levels = self.inputs[0].levels
            assert levels
            scales = scales * levels.scale
            offsets = levels.offset * self._steps().sum((1, 2, 3), np.int64)
            defines |= {"INTEGER": 1, "DOT": int(INTEGER_DOT in recipe.features)}
        if self.sum_levels:
            defines["SUM_ROUNDED"] = 1
        words, (_, *starts) = in_sections(
            in_words(codes, self.bits),
            pad_axis(scales, 0, width).T.astype("<f4"),
            pad_axis(self.bias, 0, width).astype("<f4"),
            pad_axis(offsets, 0, width).astype("<i4"),
            in_words(pad_axis(zeros, 0, width).T if zeros.any() else zeros[:0], 8),
        )
        rounding = self.sum_levels.parameters if self.sum_levels else (0,) * 4
        return replace(
            layer,
            kernel=layer.kernel + ("_int8" if integer else "_codes"),
            defines=layer.defines | defines,
            parameters=(*rounding, *starts, *layer.parameters),
            weights=words,
        )


def _steps_a_turn(depth: int, choice: Choice, recipe: Recipe) -> int:
    """A graphics card has registers for several steps' bytes, and then adds their dots together."""
    most = (4 if choice.pixels * choice.slices <= 8 else 2) if recipe.for_graphics_card else 1
    return gcd(most, depth // choice.split) if depth % choice.split == 0 else 1


def conv_of(weights: np.ndarray | Quantized, **fields: Any) -> Conv:
    """Weights are [output channel][input channel in its group][y][x], as floats or as codes."""
    if isinstance(weights, np.ndarray):
        return Conv(weights=weights, **fields)
    outputs, inputs = weights.shape[:2]
    block = weights.blocks[1] if weights.blocks[1] < inputs else 0
    grouped = fields.get("groups", 1) > 1
    if weights.scales.shape[2:] != (1, 1) or block % 4 or (block and grouped):
        # The scale would change within one load of codes.
        return Conv(weights=weights.expanded(), **fields)
    rows = np.arange(outputs) // weights.blocks[0]
    return QuantizedConv(
        weights=weights.codes,
        scales=weights.scales[rows, :, 0, 0],
        zeros=weights.zeros[rows, :, 0, 0],
        block=block,
        bits=8 if grouped or block % 8 or outputs == inputs == 1 else weights.bits,
        **fields,
    )
