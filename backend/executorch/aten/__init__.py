"""ATen ops as ONNX nodes. To add one, write a function with @translates in one of these files."""

from backend.executorch.aten import elementwise, layers, movement, reductions
from backend.executorch.aten.registry import TRANSLATIONS

__all__ = ["TRANSLATIONS", "elementwise", "layers", "movement", "reductions"]
