"""The ops: a module for each kernel, with its lowering and the ONNX nodes that it reads."""

from backend.ops import conv, elementwise, linear, mean, pool, remap, softmax
from backend.ops.base import READERS

__all__ = ["READERS", "conv", "elementwise", "linear", "mean", "pool", "remap", "softmax"]
