"""The runner as a process on a phone."""

import time
from contextlib import suppress

from backend.errors import ToolError
from harness.devices.adb import ANSWER_SECONDS
from harness.devices.link import Link

EXIT_SECONDS = 2.0  # a healthy runner exits as soon as its input ends
# Android's numbers, which are not those of every host.
SIGNALS = {1: "SIGHUP", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 11: "SIGSEGV"}


class PhoneChannel:
    """A backend.runner.client.Channel over adb."""

    def __init__(self, link: Link, program: str) -> None:
        self._link = link
        self._closed = False
        self._stream = link.start(f"echo $$; exec {program}")
        try:
            with link.explaining():
                self._pid = self._stream.receive_line(time.monotonic() + ANSWER_SECONDS)
        except BaseException:
            self._stream.close()
            raise

    def send(self, data: bytes) -> None:
        self._stream.send(data)

    def receive(self, size: int, deadline: float) -> bytes:
        return self._stream.receive(size, deadline)

    def last_words(self) -> str:
        """Raises instead if it was the link that ended, so that the driver is not blamed."""
        running, status = self._stream.running(), self._stream.status
        if status is None and not (running or self._closed):
            raise ToolError(self._link.trouble("the link dropped"))
        if status is None:
            ending = "no exit status"
        elif status > 128:
            ending = f"killed by {SIGNALS.get(status - 128, f'signal {status - 128}')}"
        else:
            ending = f"exit status {status}"
        return f"{ending}: {self._stream.stderr}" if self._stream.stderr else ending

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            with suppress(TimeoutError, EOFError):
                self._stream.finish(time.monotonic() + EXIT_SECONDS)
            if self._stream.running():
                # A stopped process, or a driver that handles signals, would outlive the hang-up.
                with suppress(ToolError, TimeoutError, EOFError):
                    self._link.run(f"kill -9 {int(self._pid)}", seconds=EXIT_SECONDS)
                    self._stream.finish(time.monotonic() + EXIT_SECONDS)
        finally:
            self._stream.close()
