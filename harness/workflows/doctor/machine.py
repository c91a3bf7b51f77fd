"""Checks of this machine: its tools, its GPU and the phones that it sees."""

import json
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from backend.cache import cache_dir
from backend.compiling.shader_build import find_tool
from backend.errors import ToolError
from backend.runner.build import host_target
from harness.devices.adb import Server
from harness.devices.host import Host
from harness.devices.inventory import describe
from harness.devices.selection import attached_phones
from harness.support.version import own_version
from harness.workflows.doctor.checkup import Checkup
from harness.workflows.doctor.device_steps import check_device

TOOL_SECONDS = 60
INSTALL_VULKAN = "sudo apt-get install libvulkan1 mesa-vulkan-drivers"


def check_up(device: str | None, show: Callable[[str], None]) -> Checkup:
    """This machine's tools, and then each step on the `device`, or what there is to run on."""
    checkup = Checkup(show)
    with checkup.step("vkbench") as check:
        system = f"{platform.system()} {platform.release()} {platform.machine()}"
        check.detail = f"{own_version()}, Python {platform.python_version()}, {system}"
    with checkup.step("glslc") as check:
        check.detail = _version("glslc")
    with checkup.step("spirv-opt", needed=False) as check:  # only --emulate-mediump uses it
        check.detail = _version("spirv-opt")
    with checkup.step("cache") as check:
        check.detail = _writable_cache()
    if device is None:
        _check_somewhere_to_run(checkup)
    else:
        check_device(checkup, device)
    return checkup


def _check_somewhere_to_run(checkup: Checkup) -> None:
    phones = []
    with checkup.step("adb server", needed=False) as check:
        server = Server()
        checkup.hide(server.host, "<server>")
        phones = attached_phones()
        check.detail = f"at {server}" + ("" if phones else ", with no phone attached")
    for phone in phones:
        checkup.keep_private(phone)
        with checkup.step("phone") as check:
            entry = describe(phone)
            if entry.problem:
                raise ToolError(entry.problem)
            check.detail = (
                f"{phone.name}, Android {phone.android}, profile {entry.profile or 'by its GPU'}. "
                f"Try it with: bench doctor --device {phone.serial}"
            )
    # Someone with a phone needs no Vulkan here.
    with checkup.step("Vulkan loader", needed=not phones) as check:
        check.detail = _loader()
    if check.status == "ok":
        with checkup.step("host GPU", needed=not phones) as check, Host().start_runner() as runner:
            gpu = runner.probe()
            check.detail = f"{gpu.name}, {gpu.driver}"
            if gpu.kind == "cpu":
                check.detail += " (software: good for accuracy, but its times are no GPU's)"


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TOOL_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"{command[0]} does not run: {error}") from None


def _version(tool: str) -> str:
    program = find_tool(tool)
    done = _run(program, "--version")
    first_line = (done.stdout + done.stderr).strip().partition("\n")[0]
    if done.returncode:
        raise ToolError(f"{program} does not run ({first_line}). Install it again.")
    return f"{first_line} ({program})"


def _writable_cache() -> str:
    folder = cache_dir()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ToolError(
            f"Cannot write to {folder}: {error.strerror}. Set VKBENCH_CACHE to another folder."
        ) from None
    return str(folder)


def _loader() -> str:
    host_target()
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        script = Path(__file__).with_name("loader.py")
        done = _run(sys.executable, "-P", str(script), str(answer))
        found = None
        with suppress(OSError):
            found = json.loads(answer.read_text())
    if found is None:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise ToolError(f"It is missing or broken ({cause}). Install it with: {INSTALL_VULKAN}")
    if not found["gpus"]:
        raise ToolError(
            f"It finds no GPU. Install your GPU's driver, or a software one with: {INSTALL_VULKAN}"
        )
    validation = "with" if "VK_LAYER_KHRONOS_validation" in found["layers"] else "without"
    return f"finds {'; '.join(found['gpus'])}, {validation} the validation layer"
