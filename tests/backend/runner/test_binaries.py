"""The runners that a wheel ships."""

import os
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from backend.errors import ToolError
from backend.gpu import ANY_GPU
from backend.recipe import Recipe
from backend.runner import build
from backend.runner.client import Runner
from backend.runner.local import LocalChannel, start_local
from tests.backend.runner.networks import judged
from tests.backend.runner.toy_plan import INPUTS, is_right

CHECKOUT = Path(__file__).parents[3]
ARM64_ROOT = CHECKOUT / ".tools/arm64"
PT_LOAD, PT_INTERP, PT_TLS = 1, 3, 7
MACHINES = {"arm64": 183, "x86_64": 62}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """The runners out of a fresh wheel, unzipped without their exec bits."""
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    (wheel,) = folder.glob("*-py3-none-any.whl")
    zipfile.ZipFile(wheel).extractall(folder)
    return folder / "backend/runner/bin"


@pytest.fixture
def installed(shipped, monkeypatch):
    """As after installing that wheel, with no compiler."""
    monkeypatch.setattr(build, "SHIPPED", shipped)
    monkeypatch.delattr(build, "compile_runner")


def test_the_wheel_has_a_runner_for_every_target(shipped):
    assert {path.name for path in shipped.iterdir()} == set(build.TARGETS)
    for path in shipped.iterdir():
        assert (
            struct.unpack_from("<H", path.read_bytes(), 18)[0] == MACHINES[path.name.split("-")[1]]
        )


def test_a_runner_that_lost_its_exec_bit_still_starts(installed):
    with start_local() as runner:
        assert runner.probe().name


@pytest.mark.parametrize("target", ["android-arm64", "android-x86_64"])
def test_android_runners_suit_16_kb_pages_and_have_no_tls(shipped, target):
    elf = (shipped / target).read_bytes()
    start, entry_size, count = struct.unpack_from("<32xQ14xHH", elf)
    segments = [
        struct.unpack_from("<I4xQQ8xQ8xQ", elf, start + i * entry_size) for i in range(count)
    ]
    assert {PT_LOAD, PT_INTERP, PT_TLS} & {kind for kind, *_ in segments} == {PT_LOAD, PT_INTERP}
    for kind, offset, address, size, alignment in segments:
        if kind == PT_LOAD:
            assert alignment % 16384 == 0
            assert (address - offset) % 16384 == 0
        if kind == PT_INTERP:
            assert elf[offset : offset + size] == b"/system/bin/linker64\0"


def start_under_qemu(target, tmp_path):
    assert ARM64_ROOT.is_dir(), "run: scripts/setup.sh --tests"
    assert shutil.which("qemu-aarch64"), "run: sudo apt-get install qemu-user"
    # lavapipe needs glibc, so its loader and a shim stand in for Android's, as in a virtual phone.
    (tmp_path / "libvulkan.so").symlink_to(ARM64_ROOT / "usr/lib/aarch64-linux-gnu/libvulkan.so.1")
    (tmp_path / "libdl.so").symlink_to(ARM64_ROOT / "lib/aarch64-linux-gnu/libdl.so.2")
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", build.TARGETS["linux-arm64"]]
    shim = ["-O2", "-shared", CHECKOUT / "tests/lab/bionic.c", "-o", tmp_path / "libc.so"]
    subprocess.run([*zig, *shim], check=True)
    libraries = [tmp_path, *ARM64_ROOT.glob("**/lib/aarch64-linux-gnu")]
    command = ["qemu-aarch64", "-L", ARM64_ROOT, ARM64_ROOT / "lib/ld-linux-aarch64.so.1"]
    command += ["--library-path", ":".join(map(str, libraries)), build.runner_binary(target)]
    environment = {
        "PATH": os.environ["PATH"],
        "VK_ICD_FILENAMES": str(ARM64_ROOT / "usr/share/vulkan/icd.d/lvp_icd.aarch64.json"),
        "XDG_CACHE_HOME": str(tmp_path),
    }
    return Runner(LocalChannel(command, environment), str)


def test_the_linux_arm64_runner_is_right_under_qemu(installed, tmp_path, plan):
    with start_under_qemu("linux-arm64", tmp_path) as runner:
        assert is_right(runner.load(plan, INPUTS).run(1))


def test_the_android_arm64_runner_runs_a_network_under_qemu(
    installed, tmp_path, small_network, monkeypatch
):
    monkeypatch.setenv("VKBENCH_TIMEOUT", "600")  # the first inference compiles every kernel
    with start_under_qemu("android-arm64", tmp_path) as runner:
        accuracy = judged(runner, small_network, Recipe(ANY_GPU, "fp32", "texture", 32, "optimal"))
    assert accuracy.status == "ok", accuracy.reason


def test_a_checkout_rebuilds_when_the_c_changes(tmp_path, monkeypatch):
    source = shutil.copytree(build.SOURCE, tmp_path / "src")
    monkeypatch.setattr(build, "SOURCE", source)
    assert build.runner_binary("android-x86_64").exists()
    with (source / "commands.c").open("a") as file:
        file.write("static int unused;\n")
    with pytest.raises(ToolError, match=r"(?s)did not compile.*unused"):
        build.runner_binary("android-x86_64")


def test_other_hosts_are_told_that_they_can_drive_phones(monkeypatch):
    monkeypatch.setattr(build.platform, "system", lambda: "Darwin")
    with pytest.raises(ToolError, match="can drive phones"):
        build.host_target()
