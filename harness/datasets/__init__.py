"""Task accuracy: top-1 and top-5 on labelled samples. `task.Task` does the work."""

from harness.request.dataset import Dataset

__all__ = ["Dataset"]
