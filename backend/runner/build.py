"""The runner's executables: shipped in a wheel, compiled on demand in a source checkout."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from backend.cache import cached_file
from backend.errors import ToolError

# Each target's name, and what the compiler calls it.
TARGETS = {
    "android-arm64": "aarch64-linux-android28",
    "android-x86_64": "x86_64-linux-android28",
    "linux-x86_64": "x86_64-linux-gnu.2.17",
    "linux-arm64": "aarch64-linux-gnu.2.17",
}
SOURCE = Path(__file__).parent / "src"
SHIPPED = Path(__file__).parent / "bin"
C_FLAGS = ("-std=gnu11", "-O2", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror")
ANDROID_LINK_FLAGS = (
    *("-z", "max-page-size=16384", "-z", "common-page-size=16384"),  # for 16 KB kernels
    *("-z", "now", "-z", "relro", "-z", "noexecstack"),
    *("--hash-style=both", "--eh-frame-hdr", "--no-undefined"),
)


def host_target() -> str:
    machine = {"x86_64": "x86_64", "aarch64": "arm64"}.get(platform.machine())
    if platform.system() != "Linux" or machine is None:
        raise ToolError(
            f"Models cannot run on this host ({platform.system()} on {platform.machine()}), only "
            "on 64-bit Linux. It can drive phones: attach one and check it with `bench devices`."
        )
    return f"linux-{machine}"


def runner_binary(target: str) -> Path:
    if target not in TARGETS:
        raise ToolError(f"There is no runner for {target}, only for {', '.join(TARGETS)}.")
    shipped = SHIPPED / target
    if not shipped.exists():
        name = f"{target}-{_digest(Path(__file__), *sorted(SOURCE.glob('*.[ch]')))}"
        return cached_file("runners", name, lambda path: compile_runner(target, path))
    if os.access(shipped, os.X_OK):
        return shipped
    # Some installers drop the exec bit, and the installed file may not be ours to change.
    name = f"{target}-{_digest(shipped)}"
    return cached_file("runners", name, lambda path: Path(shutil.copy(shipped, path)).chmod(0o755))


def compile_runner(target: str, output: Path) -> None:
    output = output.absolute()  # the compiler runs in another folder
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_vulkan_header(folder)
        if target.startswith("android"):
            _compile_for_android(TARGETS[target], folder, output)
        else:
            flags = ("-target", TARGETS[target], *C_FLAGS, "-s", "-lpthread", "-ldl")
            _zig(folder, "cc", *flags, "-isystem", folder, *c_sources(), "-o", output)


def c_sources() -> list[Path]:
    """The files that every target compiles."""
    return [path for path in sorted(SOURCE.glob("*.c")) if path.name != "android_start.c"]


def write_vulkan_header(folder: Path) -> None:
    declarations = (_package("vulkan") / "vulkan.cdef.h").read_text(encoding="utf-8")
    # The file is written for cffi, and its stand-in for va_list clashes with the real one.
    text = declarations.replace("typedef int va_list;", "")
    (folder / "vulkan.cdef.h").write_text(text, encoding="utf-8")


def _compile_for_android(triple: str, folder: Path, output: Path) -> None:
    """zig has no bionic, so link against empty libraries that have only its names."""
    clang = ["clang", f"--target={triple}", "-c", "-fPIC", "-ffreestanding", "-fno-stack-protector"]
    clang += ["-nostdinc", "-isystem", str(_package("ziglang") / "lib/include"), "-isystem", "."]
    if triple.startswith("aarch64"):
        clang.append("-mno-outline-atomics")  # those live in compiler-rt, which is not linked
    header = (SOURCE / "platform.h").read_text(encoding="utf-8")
    functions = ["__libc_init", *re.findall(r"^\w[\w *]*?(\w+)\(.*\);$", header, re.MULTILINE)]
    for library in ("libc", "libdl"):
        names = [name for name in functions if name.startswith("dl") == (library == "libdl")]
        (folder / f"{library}.c").write_text("".join(f"void {n}(void) {{}}\n" for n in names))
        _zig(folder, *clang, "-w", f"{library}.c", "-o", f"{library}.o")
        stub = ("-shared", "-soname", f"{library}.so", f"{library}.o", "-o", f"{library}.so")
        _zig(folder, "ld.lld", *stub)
    sources = [*c_sources(), SOURCE / "android_start.c"]
    for source in sources:
        _zig(folder, *clang, *C_FLAGS, source, "-o", f"{source.stem}.o")
    inputs = [*(f"{source.stem}.o" for source in sources), "libc.so", "libdl.so"]
    executable = ("-pie", "--dynamic-linker", "/system/bin/linker64", "-o", output)
    _zig(folder, "ld.lld", *ANDROID_LINK_FLAGS, *executable, *inputs)


def _zig(folder: Path, *arguments: str | Path) -> None:
    zig = _package("ziglang") / ("zig.exe" if os.name == "nt" else "zig")
    done = subprocess.run([zig, *arguments], cwd=folder, capture_output=True)
    if done.returncode:
        raise ToolError(f"The runner did not compile:\n{done.stderr.decode(errors='replace')}")


def _package(name: str) -> Path:
    """An installed package's folder. Importing `vulkan` would fail on a host with no loader."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ToolError(
            f"A source checkout needs the {name} package to compile the runner. "
            "Install it with: pip install -e '.[dev]'"
        )
    return Path(spec.origin).parent


def _digest(*paths: Path) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:16]
