"""Activations, which any convolution or elementwise op can apply before it stores."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from backend.ir.layer import Layer
from backend.ir.tensor import FLOAT, pad_axis


class ActivationKind(IntEnum):
    """The same numbers as in shaders/activation.glsl."""

    NONE = 0
    RELU = 1
    CLIP = 2
    LEAKY_RELU = 3
    SIGMOID = 4
    SILU = 5
    HARD_SIGMOID = 6
    HARD_SWISH = 7
    TANH = 8
    GELU = 9
    GELU_TANH = 10
    PRELU = 11  # only in an Epilogue, which has its slopes


@dataclass(frozen=True)
class Activation:
    kind: ActivationKind = ActivationKind.NONE
    alpha: float = 0.0
    beta: float = 0.0
    slopes: tuple[float, ...] = ()  # of a PRELU, one for each channel

    @property
    def is_bounded(self) -> bool:
        return self.kind in (
            ActivationKind.SIGMOID,
            ActivationKind.HARD_SIGMOID,
            ActivationKind.TANH,
        )

    @property
    def parameters(self) -> tuple[float, float]:
        return float(self.alpha), float(self.beta)


NO_ACTIVATION = Activation()


@dataclass(frozen=True)
class Epilogue:
    """What follows a convolution's sum: last(first(sum + bias) + residual)."""

    first: Activation = NO_ACTIVATION
    last: Activation = NO_ACTIVATION  # only after a residual, or a rounding
    narrow_residual: bool = False  # it has fewer channels, and the others count as zero

    @property
    def constants(self) -> tuple[int, int]:
        return self.first.kind, self.last.kind

    @property
    def parameters(self) -> tuple[float, ...]:
        return *self.first.parameters, *self.last.parameters

    def added_to(self, layer: Layer) -> Layer:
        """The finished layer. Any slopes follow its weights, a pair of texels for each slice."""
        if self.narrow_residual:
            layer = replace(layer, defines={**layer.defines, "NARROW_RESIDUAL": 1})
        if not (channels := len(self.first.slopes or self.last.slopes)):
            return layer
        assert layer.weights is not None
        both = np.array([one.slopes or (0,) * channels for one in (self.first, self.last)], FLOAT)
        slopes = pad_axis(both, 1, 4).reshape(2, -1, 4).swapaxes(0, 1)
        return replace(
            layer,
            defines={**layer.defines, "SLOPES": 1},
            parameters=(*layer.parameters, layer.weights.size // 8),
            weights=np.concatenate([layer.weights.ravel(), slopes.ravel()]),
        )


NO_EPILOGUE = Epilogue()
