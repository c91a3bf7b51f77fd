"""Compile kernels to SPIR-V with glslc, in parallel, cached by content."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import shaders
from backend.cache import cached_file
from backend.errors import ToolError

# Never -O: its loop unrolling drops RelaxedPrecision from every iteration but the first, which
# would turn mediump back into highp. Drivers optimize the code themselves.
GLSLC_FLAGS = ("--target-env=vulkan1.1", "-O0", "-Werror")
EMULATION_FLAGS = ("--target-env=vulkan1.1", "--convert-relaxed-to-half", "-O")
INSTALL_COMMANDS = {
    "linux": "sudo apt-get install glslc spirv-tools",
    "darwin": "brew install shaderc spirv-tools",
    "win32": "winget install KhronosGroup.VulkanSDK",
}


@dataclass(frozen=True)
class Shader:
    """One build of a kernel."""

    kernel: str
    precision: str
    defines: tuple[tuple[str, int], ...] = ()
    emulated: bool = False

    @property
    def name(self) -> str:
        settings = [name.lower() + ("" if n == 1 else str(n)) for name, n in self.defines if n]
        return "-".join([self.kernel, self.precision, *settings] + ["emulated"] * self.emulated)


def compile_shaders(wanted: Iterable[Shader]) -> dict[Shader, bytes]:
    distinct = list(dict.fromkeys(wanted))
    # Every include goes into each key: they are few, and a stale shader is a wrong result.
    includes = b"".join(path.read_bytes() for path in sorted(shaders.SOURCE_DIR.glob("*.glsl")))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = pool.map(lambda shader: _compile(shader, includes), distinct)
        return dict(zip(distinct, built, strict=True))


def find_tool(name: str) -> str:
    """The path of glslc or spirv-opt: on PATH, in the Vulkan SDK, or in an NDK."""
    folders = [os.environ.get("PATH", "")]
    if sdk := os.environ.get("VULKAN_SDK"):
        folders.append(str(Path(sdk, "bin")))
    if ndk := os.environ.get("ANDROID_NDK_HOME"):
        folders += map(str, Path(ndk).glob("shader-tools/*"))
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    command = INSTALL_COMMANDS.get(sys.platform, INSTALL_COMMANDS["linux"])
    raise ToolError(f"{name} was not found, and shaders need it. Install it with: {command}")


def _compile(shader: Shader, includes: bytes) -> bytes:
    source = shaders.SOURCE_DIR / f"{shader.kernel}.comp"
    defines = {f"PRECISION_{shader.precision.upper()}": 1, **dict(shader.defines)}
    flags = [*GLSLC_FLAGS, *(f"-D{name}={value}" for name, value in defines.items())]
    spirv = _cached_build("glslc", flags, source, includes)
    if shader.emulated:
        spirv = _cached_build("spirv-opt", list(EMULATION_FLAGS), spirv, b"")
    return spirv.read_bytes()


def _cached_build(tool: str, flags: list[str], source: Path, includes: bytes) -> Path:
    program = find_tool(tool)
    key = hashlib.sha256(repr((_version(program), flags, includes, source.read_bytes())).encode())
    return cached_file(
        "shaders",
        f"{key.hexdigest()}.spv",
        lambda draft: _run(program, *flags, str(source), "-o", str(draft)),
    )


@cache
def _version(program: str) -> str:
    return _run(program, "--version")


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise ToolError(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode:
        raise ToolError(
            f"{command[0]} failed with status {done.returncode}:\n{done.stderr.strip()}"
        )
    return done.stdout
