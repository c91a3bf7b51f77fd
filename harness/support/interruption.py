"""The first signal stops the work. Later ones must not stop its results from being stored."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")  # Ctrl-C, a cancelled CI job, a closed terminal
HOLD_S = 15.0  # after this a signal is obeyed again, in case the stopping itself hangs


class _Handler:
    held_until = -math.inf
    called = False

    def __call__(self, *_: object) -> None:
        self.called = True
        if time.monotonic() > self.held_until:
            hold_signals()
            raise KeyboardInterrupt


_handler = _Handler()


def hold_signals() -> None:
    """What is left is to store and print. Only the main thread can be interrupted."""
    if threading.current_thread() is threading.main_thread():
        _handler.held_until = time.monotonic() + HOLD_S


def stop_on_signals() -> None:
    """For the rest of the process. A signal that is ignored, as under nohup, stays so."""
    for number in (getattr(signal, name) for name in STOPPING if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handler)


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """The same inside a user's program, which gets its KeyboardInterrupt at the end."""
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    _handler.held_until, _handler.called = -math.inf, False
    signal.signal(signal.SIGINT, _handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if _handler.called:
        raise KeyboardInterrupt
