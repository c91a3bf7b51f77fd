"""Keeps a cache within its limit, without taking a file from under a run that is using it.

Every use of a file renews its time, and every process that uses the cache holds a lock that is
named after its start. So the files to spare are those used since the oldest such process began.
"""

import atexit
import math
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

# VKBENCH_CACHE may name a folder that also holds the user's files, so go by our own names.
OURS = re.compile(
    r"(weights|shaders|bounds|references|plans|inputs|checks)/[0-9a-f]{16,64}(\.spv|\.npz)?"
    r"|(tuning|ceilings|registers)/[0-9a-f]{16}\.json"
    r"|runners/(android|linux)-\w+-[0-9a-f]{16}"
    r"|models/[0-9a-f]{12}-\d+/\w+\.onnx"
    r"|(converted/\w+|runtimes)/[0-9a-f]{24,64}/[^/]+"
)
DRAFT_PREFIX, LOCK_PREFIX = ".vkbench-making-", ".vkbench-using-"
# An older process protects no files, or a notebook that is left open would do so for ever.
LONGEST_RUN_S = 86400
TIME_GRAIN_S = 2  # the coarsest file systems round modification times by this much
JUST_MADE_S = 60  # a younger draft or lock may belong to a run that is only starting


class CachedFile(NamedTuple):
    used: float
    size: int
    path: str


def surplus(entries: Iterable[CachedFile], limit: float) -> Iterator[CachedFile]:
    """The least recently used, without which the rest take less than `limit` bytes."""
    ordered = sorted(entries)
    total = sum(entry.size for entry in ordered)
    for entry in ordered:
        if total >= limit:
            total -= entry.size
            yield entry


@cache
def join(root: Path) -> None:
    """From now until this process ends, what it uses is spared."""
    path = root / f"{LOCK_PREFIX}{int(time.time())}-{uuid.uuid4().hex}"
    lock = FileLock(path, thread_local=False)

    def leave() -> None:
        with suppress(OSError):
            lock.release()
            path.unlink()

    with suppress(OSError, NotImplementedError):  # the cache may be read-only, or lack locks
        lock.acquire(timeout=TIME_GRAIN_S)
        atexit.register(leave)


def trim(root: Path, limit: float) -> int:
    """Remove what killed runs left, and what is past the limit. Returns the bytes freed."""
    spared, freed = _oldest_start(root) - TIME_GRAIN_S, 0
    for draft in root.glob(f"{DRAFT_PREFIX}*"):
        with suppress(OSError):
            if draft.stat().st_mtime < min(spared, time.time() - JUST_MADE_S):
                shutil.rmtree(draft)
    for entry in surplus(_entries(root), limit):
        path = Path(entry.path)
        with suppress(FileNotFoundError):  # another run is trimming too
            if entry.used < spared and path.stat().st_mtime == entry.used:
                path.unlink()
                freed += entry.size
                if path.parent.parent != root:  # a folder of its own
                    with suppress(OSError):
                        path.parent.rmdir()
    return freed


def _entries(root: Path) -> Iterator[CachedFile]:
    for depth in (1, 2, 3):
        for path in root.glob("*/" * depth + "*"):
            if OURS.fullmatch(path.relative_to(root).as_posix()):
                with suppress(FileNotFoundError):
                    found = path.stat()
                    yield CachedFile(found.st_mtime, found.st_size, str(path))


def _oldest_start(root: Path) -> float:
    oldest, now = math.inf, time.time()
    for path in root.glob(f"{LOCK_PREFIX}{'[0-9]' * 10}-*"):
        started = int(path.name.removeprefix(LOCK_PREFIX)[:10])
        try:
            with FileLock(path, timeout=0):
                pass
            if started < now - JUST_MADE_S:
                path.unlink(missing_ok=True)
        except (OSError, NotImplementedError):  # it is held, or we cannot tell
            oldest = min(oldest, started)
    return max(oldest, now - LONGEST_RUN_S)
