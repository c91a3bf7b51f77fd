"""What every device offers, and the simplest one: this machine."""

import os
import platform
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from backend.cache import empty_cache
from backend.errors import ToolError
from backend.runner.build import host_target
from backend.runner.client import Runner
from backend.runner.local import start_local
from device_profiles import Profile

# Linux's and Android's numbers, which are not those of every host.
SIGNALS = {1: "SIGHUP", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 11: "SIGSEGV"}


@dataclass(frozen=True)
class Ended:
    status: int | None  # as a shell gives it; None if it ran out of time and was killed
    output: bytes  # stdout and stderr together


def ending(status: int) -> str:
    if status > 128:
        return f"killed by {SIGNALS.get(status - 128, f'signal {status - 128}')}"
    return f"exit status {status}"


class Device(ABC):
    """Use it in a `with` block, which keeps other runs off a phone."""

    name: str
    serial: str | None = None
    is_host = False
    properties: Mapping[str, str] = {}  # Android's system properties
    named_profile: Profile | None = None  # the profile that the user picked this device by

    @property
    @abstractmethod
    def model(self) -> str: ...

    @property
    @abstractmethod
    def os_build(self) -> str: ...

    @property
    @abstractmethod
    def processor(self) -> str:
        """arm64 or x86_64."""

    @abstractmethod
    def start_runner(self) -> Runner: ...

    @abstractmethod
    def make_folder(self, files: Mapping[str, Path]) -> str:
        """A new folder on the device, in which these files of this machine have these names."""

    @abstractmethod
    def remove_folder(self, folder: str) -> None: ...

    @abstractmethod
    def execute(self, command: str, seconds: float) -> Ended:
        """Run a shell command. Nothing that it started outlives its time, or a Ctrl-C."""

    @abstractmethod
    def clean(self) -> int:
        """Remove what vkbench keeps on the device, and nothing else. Returns the bytes freed."""

    def shell(self, command: str) -> str:
        raise NotImplementedError("only phones have a shell")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None


class Host(Device):
    name = "host"
    is_host = True

    @property
    def model(self) -> str:
        return f"{platform.system()} {platform.machine()}"

    @property
    def os_build(self) -> str:
        return platform.platform()

    @property
    def processor(self) -> str:
        return host_target().partition("-")[2]

    def start_runner(self) -> Runner:
        return start_local()

    def make_folder(self, files: Mapping[str, Path]) -> str:
        try:
            folder = tempfile.mkdtemp(prefix="vkbench-")
            for name, path in files.items():
                Path(folder, name).symlink_to(path.absolute())
        except OSError as error:
            raise ToolError(f"Could not make a temporary folder: {error}") from None
        return folder

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)

    def execute(self, command: str, seconds: float) -> Ended:
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            status = None
            try:
                with suppress(subprocess.TimeoutExpired):
                    status = process.wait(seconds)
            finally:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait(5)  # one that is stuck in a driver cannot be waited for
            log.seek(0)
            return Ended(128 - status if status and status < 0 else status, log.read())

    def clean(self) -> int:
        return empty_cache()
