"""Running commands on one phone, with every failure of the link turned into advice."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from backend.errors import ToolError
from harness.devices.adb import ANSWER_SECONDS, LINK_ERRORS, READY, Server, remedy
from harness.devices.stream import Stream


@dataclass(frozen=True)
class Finished:
    status: int | None
    stdout: str
    stderr: str


class Link:
    def __init__(self, server: Server, serial: str) -> None:
        self.serial = serial
        self._server = server
        self._device = server.device(serial)

    def start(self, command: str) -> Stream:
        with self.explaining():
            return Stream(self._device, command)

    def run(
        self, command: str, stdin: Iterable[bytes] = (), seconds: float = ANSWER_SECONDS
    ) -> Finished:
        """Run a command to its end, which must come within `seconds` of its input's."""
        with closing(self.start(command)) as stream, self.explaining():
            with suppress(EOFError):  # if it stopped reading, its status and stderr say why
                for block in stdin:
                    stream.send(block)
            stdout = stream.finish(time.monotonic() + seconds)
            return Finished(stream.status, stdout, stream.stderr)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except LINK_ERRORS as error:
            raise ToolError(self.trouble(str(error))) from None

    def trouble(self, symptom: str) -> str:
        """Why the phone does not answer, as far as the server knows, and what to do."""
        try:
            state = self._server.states().get(self.serial)
        except ToolError as error:
            return f"The link to phone {self.serial} was lost. {error}"
        if state is None:
            return (
                f"Phone {self.serial} was disconnected. Check its cable or Wi-Fi, and that "
                "`bench devices` lists it."
            )
        if state != READY:
            return not_ready(self.serial, state)
        return (
            f"Phone {self.serial} stopped answering adb ({symptom}). Check its cable or Wi-Fi and "
            "run `adb reconnect`; if that does not help, restart it."
        )


def not_ready(serial: str, state: str) -> str:
    return f"Phone {serial} is not ready: adb says '{state}'. {remedy(state)}"
