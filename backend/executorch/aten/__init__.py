"""ATen ops as ONNX nodes. To add one, write a function with @translates in one of these files."""

from backend.executorch.aten import (  # noqa: F401
    attention,
    elementwise,
    indexing,
    layers,
    movement,
    quantization,
    quantized_layers,
    reductions,
    sampling,
)
from backend.executorch.aten.registry import TRANSLATIONS

__all__ = ["TRANSLATIONS"]
