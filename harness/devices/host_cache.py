"""Emptying this machine's cache."""

import re
from contextlib import suppress

from backend.cache import cache_dir
from backend.errors import ToolError

# VKBENCH_CACHE may name a folder that also holds the user's files, so go by our own names.
OURS = re.compile(
    r"(weights|shaders|bounds)/[0-9a-f]{16,64}(\.spv|\.npz)?"
    r"|(tuning|ceilings|registers)/[0-9a-f]{16}\.json"
    r"|runners/(android|linux)-\w+-[0-9a-f]{16}"
    r"|models/[0-9a-f]{12}-\d+/\w+\.onnx"
    r"|(converted/\w+|runtimes)/[0-9a-f]{24,64}/[^/]+"
)


def empty_cache() -> int:
    """Returns the bytes freed."""
    root, freed = cache_dir(), 0
    for path in [path for depth in (1, 2, 3) for path in root.glob("*/" * depth + "*")]:
        if not OURS.fullmatch(path.relative_to(root).as_posix()):
            continue
        try:
            freed += path.stat().st_size
            path.unlink()
        except OSError as error:
            raise ToolError(f"Could not remove {path}: {error.strerror}.") from None
        with suppress(OSError):  # it is not empty yet
            path.parent.rmdir()
    return freed
