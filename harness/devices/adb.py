"""The adb server: where it is, what it lists, and what to do about each state it reports."""

import os
import re
import subprocess

import adbutils
from adbutils.errors import AdbConnectionError

from backend.errors import InputError, ToolError

# adbutils reports a dropped link as any of these.
LINK_ERRORS = (adbutils.AdbError, EOFError, OSError)
ANSWER_SECONDS = 20.0  # for anything that is normally instant
READY = "device"
_HOST_VARIABLES = ("ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_ADDRESS", "ANDROID_ADB_SERVER_HOST")

REMEDIES = {
    "unauthorized": 'Unlock the phone and accept "Allow USB debugging?". If it does not ask, '
    'tap "Revoke USB debugging authorizations" in Developer options and plug it in again.',
    "offline": "Run `adb reconnect offline` or plug it in again; over Wi-Fi, run `adb connect` "
    "again. If it stays offline, restart the phone.",
    "no permissions": "Your user may not open its USB device. On Debian and Ubuntu, run "
    "`sudo apt-get install android-sdk-platform-tools-common` and `sudo usermod -aG plugdev "
    "$USER`, log in again, run `adb kill-server` and plug it in again.",
    "authorizing": "Wait a moment and try again.",
    "connecting": "Wait a moment and try again.",
}
OTHER_STATE = "Restart it into Android, with USB debugging on."  # recovery, bootloader, sideload
NO_ADB = (
    "adb is not installed. Install it (`sudo apt-get install adb`, or `brew install --cask "
    "android-platform-tools`), or pass --device host."
)


class _Connection(adbutils.AdbConnection):
    def _safe_connect(self):  # type: ignore[no-untyped-def]
        # adbutils would answer any failure by starting a local server, even for a remote one.
        try:
            return self._create_socket()
        except adbutils.AdbTimeout as error:  # how Windows says that nothing is listening
            raise AdbConnectionError(error) from None


class Server(adbutils.AdbClient):
    def __init__(self) -> None:
        super().__init__(*_address())

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def make_connection(self, timeout: float | None = None) -> adbutils.AdbConnection:
        connection = _Connection(self.host, self.port)
        connection.conn.settimeout(ANSWER_SECONDS)
        return connection

    def states(self) -> dict[str, str]:
        """Every listed serial and its state. Starts a server, unless the user named one."""
        try:
            try:
                listing = self._listing()
            except AdbConnectionError:
                if any(map(os.environ.get, _HOST_VARIABLES)):
                    raise  # ours would take the place of a tunnel that is down, and list no phone
                self._start()
                listing = self._listing()
        except (*LINK_ERRORS, ValueError) as error:
            raise ToolError(
                f"No adb server answers at {self} ({error}). If it is on this machine, run `adb "
                "kill-server` and `adb start-server`; if it is on another, check it and your "
                "tunnel to it. To use this machine's GPU, pass --device host."
            ) from None
        # Split at the tab: wireless serials can hold spaces, which adbutils' own parser splits at.
        rows = (line.split("\t", 1) for line in listing.splitlines() if "\t" in line)
        return {
            serial: "no permissions" if state.startswith("no permissions") else state
            for serial, state in rows
        }

    def _listing(self) -> str:
        with self.make_connection() as connection:
            connection.send_command("host:devices")
            connection.check_okay()
            return connection.read_string_block()

    def _start(self) -> None:
        try:
            command = [adbutils.adb_path(), "-P", str(self.port), "start-server"]
            started = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=ANSWER_SECONDS,
            )
        except (adbutils.AdbError, OSError):
            raise ToolError(NO_ADB) from None
        except subprocess.TimeoutExpired:
            raise TimeoutError("`adb start-server` did not finish") from None
        if started.returncode:
            raise OSError(f"`adb start-server` failed: {started.stderr.strip()}")


def _address() -> tuple[str, int]:
    """The server that the user's own `adb` talks to, or else the one that adbutils would."""
    socket, address, host = (os.environ.get(name) for name in _HOST_VARIABLES)
    host, port = address or host, os.environ.get("ANDROID_ADB_SERVER_PORT") or "5037"
    if socket:
        parts = re.fullmatch(r"tcp:(?:(.+):)?(\d+)", socket)
        if not parts:
            raise InputError(f"ADB_SERVER_SOCKET must be tcp:HOST:PORT or tcp:PORT, not {socket}.")
        host, port = parts.groups()
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"The adb server's port (ANDROID_ADB_SERVER_PORT) cannot be '{port}'.")
    return host or "127.0.0.1", int(port)


def remedy(state: str) -> str:
    return REMEDIES.get(state, OTHER_STATE)
