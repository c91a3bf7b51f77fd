"""Work on several devices at once, which Ctrl-C can stop."""

import threading
import time
from collections.abc import Callable, Sequence

from harness.support.clock import CancelledError, Clock

STOP_S = 10.0  # how long phones get to stop after Ctrl-C; a hung one is cut off as we exit


def in_parallel(tasks: Sequence[Callable[[], None]], clock: Clock) -> None:
    """An error ends only its own task, and is raised once the rest are done."""
    errors: list[Exception] = []

    def work(task: Callable[[], None], done: threading.Event) -> None:
        try:
            task()
        except CancelledError:
            pass
        except Exception as error:
            errors.append(error)
        finally:
            done.set()

    endings = [threading.Event() for _ in tasks]
    for task, done in zip(tasks, endings, strict=True):
        threading.Thread(target=work, args=(task, done), daemon=True).start()
    try:
        for done in endings:
            while not done.wait(0.2):  # Windows cannot interrupt an endless wait
                pass
    except KeyboardInterrupt:
        clock.cancel()
        deadline = time.monotonic() + STOP_S
        for done in endings:
            done.wait(deadline - time.monotonic())
        raise
    if errors:
        raise errors[0]
