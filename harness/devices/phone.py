"""An Android phone over adb."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Self

from backend.errors import ToolError
from backend.gpu import Gpu
from backend.runner.build import runner_binary
from backend.runner.client import Runner
from device_profiles import Profile
from harness.devices.adb import READY, Server
from harness.devices.channel import PhoneChannel
from harness.devices.device import Device, Ended
from harness.devices.files import Files
from harness.devices.link import Link, not_ready
from harness.devices.lock import Lock
from harness.devices.matching import family_profile, phone_profile
from harness.measuring.conditions import read_conditions

TARGETS = {"arm64-v8a": "android-arm64", "x86_64": "android-x86_64"}
BOOT_ID = "/proc/sys/kernel/random/boot_id"
OLDEST_SDK = 28  # Android 9, the first with Vulkan 1.1
# Other properties hold serial numbers and the owner's settings.
PUBLIC_PROPERTIES = (
    "ro.product.model",
    "ro.product.device",
    "ro.soc.model",
    "ro.product.cpu.abi",
    "ro.build.version.sdk",
    "ro.build.fingerprint",
)


class Phone(Device):
    """A phone that adb lists, in any state. One that is not ready fails when it is entered."""

    serial: str
    hardware_serial: str
    replay_script = "run.sh"
    named_profile: Profile | None = None  # the profile that the user picked this phone by

    def __init__(self, server: Server, serial: str, state: str) -> None:
        self.serial = self.address = serial
        self.state = state
        boot_id = ""
        self.problem = "" if state == READY else not_ready(serial, state)
        self._link = Link(server, serial)
        self._lock = Lock(self._link)
        self._runners = ExitStack()
        self.files = Files(self._link)
        if not self.problem:
            try:
                listing = self.shell(f"getprop; cat {BOOT_ID}")
                boot_id = listing.rpartition("]")[2].strip()
                self.properties = dict(re.findall(r"^\[(.+?)\]: \[(.*)\]$", listing, re.MULTILINE))
            except ToolError as error:
                self.state, self.problem = "not answering", str(error)
        self.name = self.model or serial
        self.hardware_serial = self.properties.get("ro.serialno") or serial
        self.identity = self.hardware_serial + boot_id  # emulators share one hardware serial
        self.read_conditions = partial(read_conditions, self.shell)

    @property
    def model(self) -> str:
        return self.properties.get("ro.product.model", "")

    @property
    def os_build(self) -> str:
        return self.properties.get("ro.build.fingerprint", "")

    @property
    def android(self) -> str:
        return self.properties.get("ro.build.version.release", "")

    def describe(self) -> str:
        return "\n".join(f"{name}: {self.properties.get(name, '')}" for name in PUBLIC_PROPERTIES)

    def own_profile(self, gpu: Gpu) -> Profile:
        """A known phone keeps its profile whatever GPU answers; `matches_gpu` tells of that."""
        return self.named_profile or phone_profile(self.properties) or family_profile(gpu)

    def preparations(self, held: ExitStack) -> Mapping[str, Callable[[], str]]:
        def lock() -> str:
            held.enter_context(self)
            return "no other run is using the phone"

        def conditions() -> str:
            known = asdict(read_conditions(self.shell)).items()
            return "\n".join(f"{name}: {'unknown' if it is None else it}" for name, it in known)

        def push() -> str:
            self.files.place(runner_binary(self.runner_target()))
            return f"the {self.runner_target()} runner is on the phone, with the right checksum"

        return {"lock": lock, "conditions": conditions, "push": push}

    def shell(self, command: str) -> str:
        """The command's standard output, whatever its exit status. ToolError if the link fails."""
        return self._link.run(command).stdout

    def runner_target(self) -> str:
        abi = self.properties.get("ro.product.cpu.abi", "unknown")
        sdk = self.properties.get("ro.build.version.sdk", "")
        if abi not in TARGETS or (sdk.isdecimal() and int(sdk) < OLDEST_SDK):
            raise ToolError(
                f"{self.name} has Android {self.android} on {abi}. vkbench needs Android 9 or "
                f"later on {' or '.join(TARGETS)}."
            )
        return TARGETS[abi]

    def start_runner(self) -> Runner:
        binary = runner_binary(self.runner_target())
        self._claim()  # a link that dropped and came back has let go of the lock
        channel = PhoneChannel(self._link, f"exec {self.files.place(binary)}")
        self._runners.callback(channel.close)
        return Runner(channel, self.files.place)

    def make_folder(self, files: Mapping[str, Path]) -> str:
        self._claim()
        return self.files.make_folder(files)

    def remove_folder(self, folder: str) -> None:
        self.files.remove_folder(folder)

    def execute(self, command: str, seconds: float) -> Ended:
        with closing(PhoneChannel(self._link, f"exec 2>&1; {command}")) as channel:
            return channel.wait(seconds)

    def clean(self) -> int:
        return self.files.remove_all()

    def __enter__(self) -> Self:
        self._claim()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._runners.close()
        finally:
            self._lock.release()

    def _claim(self) -> None:
        if self.problem:
            raise ToolError(self.problem)
        if not self._lock.held:
            self._lock.take()
            self.files = Files(self._link)  # another run may have changed them meanwhile
            self.files.sweep()
