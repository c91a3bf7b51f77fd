"""Translates LiteRT's .tflite files to ONNX, with neither TensorFlow nor LiteRT."""

from backend.tflite.translate import signature_names, translate_tflite

__all__ = ["signature_names", "translate_tflite"]
