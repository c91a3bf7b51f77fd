"""What every device offers. Nothing above this package asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from backend.gpu import Gpu
from backend.runner.client import Runner
from device_profiles import Profile
from harness.measuring.conditions import Conditions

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
    address: str  # what --device takes for it
    identity: str  # the same on two hosts only if they see one device
    serial: str | None = None  # adb's name for it
    hardware_serial: str | None = None  # the same over USB and Wi-Fi
    properties: Mapping[str, str] = {}  # Android's system properties
    read_conditions: Callable[[], Conditions] | None = None  # None if it tells of none
    replay_script: str  # the one of a reproducer's scripts that runs it here

    @property
    @abstractmethod
    def model(self) -> str: ...

    @property
    @abstractmethod
    def os_build(self) -> str: ...

    @property
    def own_name(self) -> str:
        """Its name without the serial that tells it from its twins."""
        return self.properties.get("ro.product.model") or self.name

    @property
    def processor(self) -> str:
        """arm64 or x86_64."""
        return self.runner_target().partition("-")[2]

    def columns(self) -> dict[str, Any]:
        """Its part of a row of the results."""
        return {
            "serial": self.hardware_serial,
            "address": self.serial or "",
            "device_model": self.model,
            "os_build": self.os_build,
        }

    @abstractmethod
    def describe(self) -> str:
        """For a bug report, so with nothing private."""

    @abstractmethod
    def own_profile(self, gpu: Gpu) -> Profile:
        """The one that it gets unless the user names another."""

    def rehearse(self, profile: Profile, gpu: Gpu) -> Gpu | None:
        """Its GPU under the limits of a profile that the user named, if it stands in for phones."""
        return None

    def preparations(self, held: ExitStack) -> Mapping[str, Callable[[], str]]:
        """What precedes a runner's start, as named steps that each say how they went."""
        return {}

    @abstractmethod
    def runner_target(self) -> str: ...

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None
