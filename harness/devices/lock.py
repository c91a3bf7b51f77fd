"""One run at a time on a phone, whichever computer it comes from.

The lock is an flock held by a shell that waits on our stream. However its owner ends, the stream
closes, the shell exits and the kernel lets go, so there is no stale lock to clear.
"""

import os
import platform
import shlex
import time
from contextlib import suppress

from backend.errors import ToolError
from harness.devices.adb import ANSWER_SECONDS
from harness.devices.files import FOLDER, LOCK_FILE, storage_error
from harness.devices.link import Link
from harness.devices.stream import Stream

PATIENCE_SECONDS = 3.0  # long enough for the shell of a run that was just killed to exit
RETRY_SECONDS = 0.25
BUSY = 75


class Lock:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._holder: Stream | None = None

    @property
    def held(self) -> bool:
        return self._holder is not None and self._holder.running()

    def take(self) -> None:
        self.release()
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (owner := self._try()) is not None:
            if time.monotonic() > give_up:
                raise ToolError(
                    f"Phone {self._link.serial} is in use by another run ({owner}). Wait for it "
                    "to finish, or end it: two at once would spoil each other's times."
                )
            time.sleep(RETRY_SECONDS)

    def release(self) -> None:
        if self._holder:
            with suppress(TimeoutError, EOFError):
                self._holder.finish(time.monotonic() + 1)
            self._holder.close()
            self._holder = None

    def _try(self) -> str | None:
        """Take the lock, or say who has it."""
        me = f"process {os.getpid()} on {platform.node()}, since {time.strftime('%H:%M %Z')}"
        # The folder holds the user's weights, and SELinux lets every app read the shell's files.
        self._holder = shell = self._link.start(
            f"mkdir -p -m 700 {FOLDER} && "
            f"{{ flock -xn 9 9>&9 || {{ cat {LOCK_FILE}; exit {BUSY}; }}; "
            f"echo {shlex.quote(me)} >{LOCK_FILE}; echo; read -r _; }} 9>>{LOCK_FILE}"
        )
        deadline = time.monotonic() + ANSWER_SECONDS
        with self._link.explaining():
            answer = "owner unknown"
            with suppress(EOFError):
                answer = shell.receive_line(deadline)
            if not answer:
                return None
            shell.finish(deadline)
        self.release()
        if shell.status != BUSY or shell.stderr:
            raise storage_error(f"Could not lock phone {self._link.serial}", shell.stderr)
        return answer
