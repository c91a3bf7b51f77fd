"""A command running on a phone, with its input, output, errors and exit status kept apart.

adbutils' shell2 speaks the same protocol, but has no input, and its timeouts are not deadlines.
"""

import select
import socket
import struct
import time
from contextlib import suppress

import adbutils

from harness.devices.adb import LINK_ERRORS

STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)
HEADER = struct.Struct("<BI")  # kind, length
PACKET_BYTES = 1 << 16
STDERR_TAIL_BYTES = 4096
STALL_SECONDS = 30.0  # how long a phone may accept no input at all


class Stream:
    """Raises TimeoutError at a deadline, and EOFError once the command or the link has ended."""

    def __init__(self, device: adbutils.AdbDevice, command: str) -> None:
        self.status: int | None = None  # stays None if the link drops first
        self.ended = False
        self._packets = bytearray()
        self._stdout = bytearray()
        self._stderr = bytearray()
        self._connection = device.open_transport()
        self._socket = self._connection.conn
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._connection.send_command(f"shell,v2,raw:{command}")
            self._connection.check_okay()
        except BaseException:
            self.close()
            raise

    @property
    def stdout(self) -> bytes:
        """What has arrived and has not been received."""
        return bytes(self._stdout)

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), PACKET_BYTES):
            self._send_packet(STDIN, data[start : start + PACKET_BYTES])

    def receive(self, size: int, deadline: float) -> bytes:
        while len(self._stdout) < size:
            self._read(deadline)
        data = bytes(self._stdout[:size])
        del self._stdout[:size]
        return data

    def receive_line(self, deadline: float) -> str:
        while b"\n" not in self._stdout:
            self._read(deadline)
        return self.receive(self._stdout.index(b"\n") + 1, deadline).decode(errors="replace")[:-1]

    def finish(self, deadline: float) -> str:
        """End the command's input, wait for it to exit, and return the rest of its output."""
        with suppress(EOFError):  # it may have exited already
            self._send_packet(CLOSE_STDIN, b"")
        while self.status is None:
            if time.monotonic() >= deadline:  # even if it keeps printing
                raise TimeoutError("no answer in time")
            self._read(deadline)
        return self._stdout.decode(errors="replace")

    def running(self) -> bool:
        with suppress(TimeoutError, EOFError):
            while True:
                self._read(deadline=0)
        return not self.ended

    def close(self) -> None:
        """Hang up. adbd sends SIGHUP to a command that is still running."""
        self.ended = True
        self._socket.close()

    def _send_packet(self, kind: int, payload: bytes) -> None:
        if self.ended:
            raise EOFError("the command has ended")
        try:
            self._socket.settimeout(STALL_SECONDS)
            self._socket.sendall(HEADER.pack(kind, len(payload)) + payload)
        except TimeoutError:
            self.close()  # half a packet is out, so nothing more can follow it
            raise
        except OSError as error:
            raise EOFError(str(error)) from None

    def _read(self, deadline: float) -> None:
        if self.ended:
            raise EOFError("the link dropped" if self.status is None else "the command has ended")
        # In short waits, since Ctrl-C does not interrupt one on Windows.
        while not self._readable(min(max(deadline - time.monotonic(), 0), 0.5)):
            if time.monotonic() >= deadline:
                raise TimeoutError("no answer in time")
        try:
            data = self._socket.recv(1 << 20)
        except LINK_ERRORS:
            data = b""
        self.ended = not data
        self._packets += data
        while len(self._packets) >= HEADER.size:
            kind, length = HEADER.unpack_from(self._packets)
            end = HEADER.size + length
            if len(self._packets) < end:
                break
            self._take(kind, self._packets[HEADER.size : end])
            del self._packets[:end]

    def _readable(self, seconds: float) -> bool:
        return bool(select.select([self._socket], [], [], seconds)[0])

    def _take(self, kind: int, payload: bytearray) -> None:
        if kind == STDOUT:
            self._stdout += payload
        elif kind == STDERR:
            self._stderr = (self._stderr + payload)[-STDERR_TAIL_BYTES:]
        elif kind == EXIT:
            self.status, self.ended = payload[0], True
