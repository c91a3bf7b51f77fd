"""Compile kernels to SPIR-V with glslc, in parallel, cached by content."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from backend.cache import cached_file
from backend.compiling.shader_sources import (
    INCLUDE,
    KERNEL,
    ShaderSource,
    read_sources,
    write_sources,
)
from backend.errors import InputError, ToolError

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
    folder: Path | None = None  # a user's files, which replace the built-in ones of their names

    @property
    def name(self) -> str:
        settings = [name.lower() + ("" if n == 1 else str(n)) for name, n in self.defines if n]
        return "-".join([self.kernel, self.precision, *settings] + ["emulated"] * self.emulated)


class _RefusedError(ToolError):
    def __init__(self, program: str, status: int, complaints: str) -> None:
        super().__init__(f"{program} failed with status {status}:\n{complaints}")
        self.complaints = complaints


def compile_shaders(wanted: Iterable[Shader]) -> dict[Shader, bytes]:
    distinct = list(dict.fromkeys(wanted))
    sources = {folder: read_sources(folder) for folder in {shader.folder for shader in distinct}}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = pool.map(lambda shader: _compile(shader, sources[shader.folder]), distinct)
        return dict(zip(distinct, built, strict=True))


def compiler_versions(emulated: bool) -> list[str]:
    tools = ("glslc", "spirv-opt") if emulated else ("glslc",)
    return [_version(str(Path(find_tool(tool)).absolute())) for tool in tools]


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


def _compile(shader: Shader, sources: dict[str, ShaderSource]) -> bytes:
    kernel = shader.kernel + KERNEL
    # Every include goes into each key: they are few, and a stale shader is a wrong result.
    files = {name: file for name, file in sources.items() if name.endswith(INCLUDE)}
    files[kernel] = sources[kernel]
    defines = {f"PRECISION_{shader.precision.upper()}": 1, **dict(shader.defines)}
    flags = [*GLSLC_FLAGS, "-I.", *(f"-D{name}={value}" for name, value in defines.items())]
    try:
        spirv = _cached_build("glslc", [*flags, kernel], files)
    except _RefusedError as error:
        if shader.folder is None:
            raise
        raise InputError(
            f"The shaders in {shader.folder} do not compile as {shader.name}:\n"
            + _with_real_paths(error.complaints, files)
        ) from None
    if shader.emulated:
        given = {"in.spv": ShaderSource(spirv, spirv.read_bytes())}
        spirv = _cached_build("spirv-opt", [*EMULATION_FLAGS, *given], given)
    return spirv.read_bytes()


def _with_real_paths(complaints: str, files: dict[str, ShaderSource]) -> str:
    def real(found: re.Match[str]) -> str:
        return str(files[found[1]].path) if found[1] in files else found[0]

    return re.sub(r"^(?:\./)?([^:\n]+)(?=:)", real, complaints, flags=re.MULTILINE)


def _cached_build(tool: str, arguments: list[str], files: dict[str, ShaderSource]) -> Path:
    """In a folder of just these files, so that a built-in kernel includes a user's override."""
    program = str(Path(find_tool(tool)).absolute())
    texts = {name: file.text for name, file in files.items()}
    key = hashlib.sha256(repr((_version(program), arguments, texts)).encode())

    def make(draft: Path) -> None:
        write_sources(files, draft.parent)
        _run(program, *arguments, "-o", draft.name, folder=draft.parent)

    return cached_file("shaders", f"{key.hexdigest()}.spv", make)


@cache
def _version(program: str) -> str:
    return _run(program, "--version")


def _run(*command: str, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder)
    except OSError as error:
        raise ToolError(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode:
        raise _RefusedError(command[0], done.returncode, done.stderr.strip())
    return done.stdout
