"""Benchmarks models on phones. `harness.run(...)` is `bench run` for Python, and so on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import compare, diagnose, history, run

__all__ = ["compare", "diagnose", "history", "run"]


def __getattr__(name: str) -> Any:
    """These are imported on first use, so that `bench --help` does not wait for pandas and onnx."""
    if name == "datasets":  # for harness.datasets.Dataset
        return import_module("harness.datasets")
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    from harness import api

    return getattr(api, name)
