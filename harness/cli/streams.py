"""Standard output and error that cannot stop the work: a reader may leave, or a disk fill up."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any

from harness.support.disk import is_disk_full


class LastingStream:
    """After a failure it writes to nowhere, and keeps the cause."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def guard_streams() -> None:
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
            setattr(sys, name, LastingStream(stream))


def output_was_lost() -> bool:
    """To a full disk. A reader that left did not want the rest."""
    if not isinstance(sys.stdout, LastingStream):
        return False
    sys.stdout.flush()
    return is_disk_full(sys.stdout.failure)
