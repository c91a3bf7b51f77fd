"""A 1x1 convolution that can compute its own input, so that one tensor never reaches memory."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.ir.layer import Layer
from backend.ir.tensor import ceil_div
from backend.ops import tiles
from backend.ops.base import Op
from backend.ops.conv import Conv
from backend.ops.tunable import Tunable, in_turns, workgroups
from backend.recipe import Choice, Recipe

FUSED = "fused"
# Fusing a depthwise convolution saves a dispatch and adds loads. By default it is for layers so
# small, in operations for each lane of the GPU, that the dispatch costs more.
MOST_SEPARABLE_FLOPS_A_LANE = 256


@dataclass(kw_only=True, eq=False)
class Chained(Tunable):
    """Its inputs are those of `first`, and then the convolution's residual."""

    first: Op
    conv: Conv

    def __post_init__(self) -> None:
        self.conv = replace(self.conv, output=self.output)  # fusion may have given it another

    @abstractmethod
    def fused_default(self, recipe: Recipe) -> Choice | None:
        """None if the two are better run apart."""

    def default_choice(self, recipe: Recipe) -> Choice:
        fused = self._can_fuse(recipe) and self.fused_default(recipe)
        return fused or self.conv.default_choice(recipe)

    def alternatives(self, recipe: Recipe) -> list[Choice]:
        apart, fused = self.conv.candidates(recipe), []
        if self._can_fuse(recipe):
            fused = tiles.other_tiles(self.work, workgroups(recipe), recipe)
        return in_turns(fused, apart)

    def parts(self, choice: Choice, recipe: Recipe) -> list[Op]:
        if choice.algorithm == FUSED:
            return super().parts(choice, recipe)
        return self.first.settle(recipe) + self.conv.parts(choice, recipe)

    @property
    def work(self) -> tiles.Work:
        out = self.output.layout
        return tiles.Work(FUSED, out.pixels, out.slices, self.first.output.layout.slices)

    def conv_layer(self, recipe: Recipe) -> Layer:
        layer = replace(self.conv, choice=self.choice).without_slopes(recipe)
        return replace(layer, inputs=tuple(self.inputs))

    def _can_fuse(self, recipe: Recipe) -> bool:
        buffers = 2 + len(self.inputs)  # with the output and the weights
        # Only a layer of its own can give the first op a precision or storage of its own.
        return not recipe.own_settings(self.nodes) and (
            recipe.textures_only or buffers <= recipe.gpu.limits.storage_bindings
        )


@dataclass(kw_only=True, eq=False)
class Separable(Chained):
    """A depthwise convolution comes first."""

    first: Conv

    @property
    def tuning_key(self) -> str:
        return f"{self.first.tuning_key}, then 1x1 to {self.output.layout.channels}"

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return self.conv.makes_wide(wide)

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return self.conv.computes_wide(wide)

    def fused_default(self, recipe: Recipe) -> Choice | None:
        choice = tiles.wide_tile(self.work, recipe.workgroup, recipe)
        # Each tile of output slices repeats the depthwise work.
        flops = ceil_div(self.work.slices, choice.slices) * self.first.flops + self.conv.flops
        return choice if flops <= MOST_SEPARABLE_FLOPS_A_LANE * recipe.busy_lanes else None

    def lower(self, recipe: Recipe) -> Layer:
        layer, first, epilogue = self.conv_layer(recipe), self.first, self.conv.epilogue
        assert layer.weights is not None
        layer = replace(
            layer,
            kernel="separable",
            constants=(*first.window.constants, *epilogue.constants, first.epilogue.first.kind),
            parameters=(
                *epilogue.parameters,
                self.work.depth,
                layer.weights.size // 8,
                *first.epilogue.first.parameters,
            ),
            weights=np.concatenate([layer.weights.ravel(), first.depthwise_weights().ravel()]),
            flops=layer.flops + first.flops,
            windowed=True,
        )
        return epilogue.added_to(layer)


@dataclass(kw_only=True, eq=False)
class Gated(Chained):
    """A product with one factor for each channel comes first, as at the end of squeeze-excite."""

    @property
    def tuning_key(self) -> str:
        return f"gate, then {self.conv.tuning_key}"

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide[2:])

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide) or self.conv.computes_wide(wide)

    def fused_default(self, recipe: Recipe) -> Choice:
        return tiles.default_tile(self.work, recipe.workgroup, recipe)

    def lower(self, recipe: Recipe) -> Layer:
        layer = self.conv_layer(recipe)
        flops = layer.flops + self.first.output.size
        layer = replace(layer, defines=layer.defines | {"GATED": 1}, flops=flops)
        return self.conv.epilogue.added_to(layer)
