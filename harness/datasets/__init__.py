"""Task accuracy: top-1 and top-5 on labelled samples. `task.Task` does the work.

Only the choice is imported here, since `bench --help` loads this package.
"""

from harness.datasets.choice import Dataset, parse_dataset

__all__ = ["Dataset", "parse_dataset"]
