"""Time as the scheduler sees it. Another thread can cancel it, and a simulation can replace it."""

import threading
import time


class CancelledError(Exception):
    """The user has asked the run to stop."""


class Clock:
    def __init__(self) -> None:
        self._cancelled = threading.Event()

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.check()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError
