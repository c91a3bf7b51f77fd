"""Activations, which any convolution or elementwise op can apply before it stores."""

from dataclasses import dataclass
from enum import IntEnum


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


@dataclass(frozen=True)
class Activation:
    kind: ActivationKind = ActivationKind.NONE
    alpha: float = 0.0
    beta: float = 0.0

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
    last: Activation = NO_ACTIVATION  # only with a residual

    @property
    def constants(self) -> tuple[int, int]:
        return self.first.kind, self.last.kind

    @property
    def parameters(self) -> tuple[float, ...]:
        return *self.first.parameters, *self.last.parameters


NO_EPILOGUE = Epilogue()
