"""Files that are slow to make, kept between runs under a name that their content decides."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return Path(os.environ.get("VKBENCH_CACHE") or platformdirs.user_cache_dir("vkbench"))


def cached_file(kind: str, name: str, make: Callable[[Path], object]) -> Path:
    """The path of `kind/name` in the cache. If it is missing, `make(path)` writes it first."""
    path = cache_dir() / kind / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that a concurrent or killed run never leaves half a file.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".making-") as folder:
            draft = Path(folder) / name
            make(draft)
            draft.replace(path)
    return path
