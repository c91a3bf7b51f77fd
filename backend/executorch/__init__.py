"""Translates ExecuTorch .pte files to ONNX, with neither torch nor executorch."""

from backend.executorch.translate import translate_pte, weight_files

__all__ = ["translate_pte", "weight_files"]
