"""The runner as a subprocess on this machine."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from backend.errors import InputError, ToolError
from backend.runner.build import host_target, runner_binary
from backend.runner.client import Runner, patience_s

LAST_WORDS_BYTES = 600


def start_local() -> Runner:
    return Runner(LocalChannel([runner_binary(host_target())]), str)


class LocalChannel:
    def __init__(
        self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None
    ) -> None:
        self._patience = patience_s()
        try:
            self._log = _open_log()
            self._log_start = self._log.seek(0, os.SEEK_END)
            # In its own session, so that Ctrl-C reaches only us. It ends when its stdin closes.
            self.process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError(f"Could not start the runner: {error}") from error
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        os.set_blocking(self._requests.fileno(), False)

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            deadline = time.monotonic() + self._patience
            _wait(self._requests.fileno(), selectors.EVENT_WRITE, deadline)
            rest = rest[os.write(self._requests.fileno(), rest) :]

    def receive(self, size: int, deadline: float) -> bytes:
        data = bytearray()
        while len(data) < size:
            _wait(self._replies.fileno(), selectors.EVENT_READ, deadline)
            chunk = os.read(self._replies.fileno(), min(size - len(data), 1 << 20))
            if not chunk:
                raise EOFError
            data += chunk
        return bytes(data)

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        status = self.process.returncode
        if status is None:
            ending = "still running"
        elif status < 0:
            ending = f"signal {-status}, {signal.strsignal(-status)}"
        else:
            ending = f"exit status {status}"
        start = max(self._log_start, os.fstat(self._log.fileno()).st_size - LAST_WORDS_BYTES)
        tail = os.pread(self._log.fileno(), LAST_WORDS_BYTES, start).decode(errors="replace")
        return f"{ending}: {tail.strip()}" if tail.strip() else ending

    def close(self) -> None:
        self._requests.close()
        try:
            self.process.wait(1)
        except subprocess.TimeoutExpired:
            self.process.kill()
            # A process stuck in the kernel's half of a driver cannot be waited for.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        self._replies.close()
        self._log.close()


def _open_log() -> IO[bytes]:
    """A file and not a pipe, which a talkative driver would fill."""
    if not (name := os.environ.get("VKBENCH_RUNNER_LOG")):
        return tempfile.TemporaryFile()
    try:
        return Path(name).open("a+b")
    except OSError as error:
        cause = error.strerror or "it is not a file"
        raise InputError(f"Cannot write to {name} (VKBENCH_RUNNER_LOG): {cause}.") from None


def _wait(descriptor: int, event: int, deadline: float) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(descriptor, event)
        if not selector.select(deadline - time.monotonic()):
            raise TimeoutError
