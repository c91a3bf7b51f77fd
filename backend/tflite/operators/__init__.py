"""LiteRT's operators as ONNX nodes. To add one, write a function with @translates here."""

from backend.tflite.operators import elementwise, images, mediapipe, movement, products, reductions
from backend.tflite.operators.registry import TRANSLATIONS

__all__ = [
    "TRANSLATIONS",
    "elementwise",
    "images",
    "mediapipe",
    "movement",
    "products",
    "reductions",
]
