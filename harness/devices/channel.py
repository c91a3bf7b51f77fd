"""A process on a phone: the runner, or an outside program."""

import time
from contextlib import suppress

from backend.errors import ToolError
from harness.devices.adb import ANSWER_SECONDS
from harness.devices.device import Ended, ending
from harness.devices.link import Link

EXIT_SECONDS = 2.0  # a healthy runner exits as soon as its input ends


class PhoneChannel:
    """A backend.runner.client.Channel over adb."""

    def __init__(self, link: Link, command: str) -> None:
        self._link = link
        self._closed = False
        self._stream = link.start(f"echo $$; {command}")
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
        how = "no exit status" if status is None else ending(status)
        return f"{how}: {self._stream.stderr}" if self._stream.stderr else how

    def wait(self, seconds: float) -> Ended:
        """For a command that is to end by itself."""
        with suppress(TimeoutError, EOFError):
            self._stream.finish(time.monotonic() + seconds)
        if self._stream.ended and self._stream.status is None:
            raise ToolError(self._link.trouble("the link dropped"))
        return Ended(self._stream.status, self._stream.stdout)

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
                    pid = int(self._pid)  # adbd makes it the leader of its group
                    self._link.run(f"kill -9 -{pid} {pid}", seconds=EXIT_SECONDS)
                    self._stream.finish(time.monotonic() + EXIT_SECONDS)
        finally:
            self._stream.close()
