"""How a tunable layer is computed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choice:
    algorithm: str  # direct, winograd, depthwise, fused or matmul
    pixels: int  # output pixels that one invocation keeps in registers
    slices: int  # and slices of four output channels for each
    split: int  # invocations that share one sum
    workgroup: int
