"""Benchmarks models on phones. `harness.run(...)` is `bench run` for Python."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import run

__all__ = ["run"]


def __getattr__(name: str) -> Any:
    """`run` is imported on first use, so that `bench --help` does not wait for pandas and onnx."""
    if name != "run":
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    from harness.api import run

    return run
