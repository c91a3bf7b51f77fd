"""This machine as a device."""

import os
import platform
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from backend.cache import empty_cache
from backend.errors import ToolError
from backend.gpu import Gpu
from backend.runner.build import host_target
from backend.runner.client import Runner
from backend.runner.local import start_local
from device_profiles import Profile, load_profile
from harness.devices.device import Device, Ended
from harness.devices.matching import rehearsal_gpu


class Host(Device):
    name = address = "host"
    identity = platform.node()
    replay_script = "check.sh"

    @property
    def model(self) -> str:
        return f"{platform.system()} {platform.machine()}"

    @property
    def os_build(self) -> str:
        return platform.platform()

    def columns(self) -> dict[str, Any]:
        return {**super().columns(), "host": True}

    def describe(self) -> str:
        return self.os_build

    def own_profile(self, gpu: Gpu) -> Profile:
        return load_profile("generic")

    def rehearse(self, profile: Profile, gpu: Gpu) -> Gpu:
        return rehearsal_gpu(profile, gpu)

    def runner_target(self) -> str:
        return host_target()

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
