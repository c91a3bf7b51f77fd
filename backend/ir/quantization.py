"""How integer codes stand for floats."""

from dataclasses import dataclass

import numpy as np

# The types of codes, each with its lowest and highest.
CODE_RANGES = {
    "int4": (-8, 7),
    "uint4": (0, 15),
    "int8": (-128, 127),
    "uint8": (0, 255),
    "int16": (-32768, 32767),
    "uint16": (0, 65535),
}


@dataclass(frozen=True)
class Levels:
    """The values that a tensor is rounded to: `scale` times each integer from `low` to `high`."""

    scale: float
    low: int
    high: int

    @staticmethod
    def of(scale: float, zero: int, dtype: np.dtype) -> "Levels":
        low, high = CODE_RANGES[dtype.name]
        return Levels(scale, low - zero, high - zero)
