"""What every device offers, and the simplest one: this machine."""

import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self

from backend.runner.client import Runner
from backend.runner.local import start_local
from device_profiles import Profile
from harness.devices.host_cache import empty_cache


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

    @abstractmethod
    def start_runner(self) -> Runner: ...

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

    def start_runner(self) -> Runner:
        return start_local()

    def clean(self) -> int:
        return empty_cache()
