"""Translates ExecuTorch .pte files to ONNX, with neither torch nor executorch."""

from backend.executorch.translate import translate_pte

__all__ = ["translate_pte"]
