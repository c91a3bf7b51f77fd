"""Files that are slow to make, kept between runs under a name that their content decides."""

import math
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from backend.cache import space as cache_space
from backend.errors import InputError, ToolError

DEFAULT_LIMIT_GB = 8
# Trimming lists every file, which is slow. So a process trims once, and again only when it has
# written this share of the limit.
TRIM_EVERY = 0.05

_written: dict[Path, int] = {}  # by cache: the bytes that this process has added since it trimmed


def cache_dir() -> Path:
    return Path(os.environ.get("VKBENCH_CACHE") or platformdirs.user_cache_dir("vkbench"))


def cached_file(kind: str, name: str, make: Callable[[Path], object]) -> Path:
    """The path of `kind/name` in the cache. If it is missing, `make(path)` writes it first."""
    root = cache_dir()
    path = root / kind / name
    if keep(path):
        return path
    limit = _limit()
    try:
        root.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that a concurrent or killed run never leaves half a file.
        with tempfile.TemporaryDirectory(dir=root, prefix=cache_space.DRAFT_PREFIX) as folder:
            draft = Path(folder) / name
            make(draft)
            size = draft.stat().st_size
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
    except OSError as error:
        culprit = Path(error.filename or root)
        if not (culprit.is_relative_to(root) or root.is_relative_to(culprit)):
            raise  # from a file that `make` reads, which its caller can name
        raise ToolError(
            f"Cannot write to the cache, {root}: {error.strerror or error}. "
            "Set VKBENCH_CACHE to another folder, or run `bench clean --device host`."
        ) from None
    if root in _written and _written[root] + size < TRIM_EVERY * limit:
        _written[root] += size
    else:
        _written[root] = 0
        with suppress(OSError):  # files of another user
            cache_space.trim(root, limit)
    return path


def keep(path: Path) -> bool:
    """Whether the cache has this file. If so, it stays for as long as this process runs."""
    cache_space.join(cache_dir())
    with suppress(OSError):  # it is missing, or the cache is read-only
        os.utime(path)
    return os.access(path, os.R_OK)


def empty_cache() -> int:
    """Of all that no run is using. Returns the bytes freed."""
    try:
        return cache_space.trim(cache_dir(), 0)
    except OSError as error:
        raise ToolError(f"Could not remove {error.filename}: {error.strerror}.") from None


def _limit() -> float:
    text = os.environ.get("VKBENCH_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e9
    raise InputError(f"VKBENCH_CACHE_GB is {text!r}. It takes a number of gigabytes.")
