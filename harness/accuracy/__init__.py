"""Is a GPU's answer right? Compares it with onnxruntime's, allowing what the precision explains."""

from harness.accuracy.reference import DEFAULT_BUDGET, Accuracy, Reference

__all__ = ["DEFAULT_BUDGET", "Accuracy", "Reference"]
