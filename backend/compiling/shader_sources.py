"""The GLSL that a build sees: the built-in files, with a user's folder laid over them."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import shaders
from backend.errors import InputError
from backend.suggestions import did_you_mean
from backend.user_files import MIB, read_file

KERNEL, INCLUDE = ".comp", ".glsl"
INCLUDED = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]', re.MULTILINE)
LARGEST_SOURCE = MIB
MOST_FILES = 100_000  # shaders or not: a home folder given by mistake is refused quickly


@dataclass(frozen=True)
class ShaderSource:
    path: Path
    text: bytes


def read_sources(folder: Path | None = None) -> dict[str, ShaderSource]:
    """By the name that an #include would use. InputError if the folder replaces nothing."""
    builtin = _read(shaders.SOURCE_DIR)
    if folder is None:
        return builtin
    if not folder.is_dir():
        raise InputError(f"--shaders takes builtin or a folder, and {folder} is not one.")
    own = _read(folder)
    for name in own:
        if name.endswith(KERNEL) and name not in builtin:
            hint = did_you_mean(name, builtin, "Rename it, or move it out.")
            raise InputError(f"{folder / name} replaces no built-in kernel.{hint}")
    if not own.keys() & builtin.keys():
        raise InputError(
            f"{folder} has no file that replaces a built-in one. "
            "`bench build --sources DIR` writes them out to start from."
        )
    _check_includes(builtin | own, folder)
    return builtin | own


def includes(name: str, sources: dict[str, ShaderSource]) -> Iterator[str]:
    """The names of the files that one includes itself."""
    for wanted in INCLUDED.findall(sources[name].text.decode(errors="replace")):
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), wanted))
        yield beside if beside in sources else posixpath.normpath(wanted)


def _check_includes(sources: dict[str, ShaderSource], folder: Path) -> None:
    """glslc follows a circle of includes until the memory is full."""
    order = TopologicalSorter({name: includes(name, sources) for name in sources})
    try:
        order.prepare()
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        raise InputError(
            f"The shaders in {folder} include each other in a circle: {circle}. "
            "A file replaces the built-in one of its name, so it cannot include that."
        ) from None


def write_sources(sources: dict[str, ShaderSource], folder: Path) -> list[Path]:
    for name, source in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.text)
    return [folder / name for name in sources]


def _read(folder: Path) -> dict[str, ShaderSource]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read the folder '{error.filename}': {error.strerror}.")

    paths, seen = [], 0
    for parent, folders, files in os.walk(folder, onerror=refuse):
        # Hidden ones are editors' locks, macOS's metadata and git's objects.
        folders[:] = [name for name in folders if name[0] != "."]
        names = (n for n in (*folders, *files) if n.endswith((KERNEL, INCLUDE)) and n[0] != ".")
        paths += [Path(parent, name) for name in names]
        if (seen := seen + len(folders) + len(files)) > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} files. Keep the shaders apart.")
    return {
        # glslc refuses a BOM.
        path.relative_to(folder).as_posix(): ShaderSource(
            path, read_file(path, LARGEST_SOURCE).removeprefix(b"\xef\xbb\xbf")
        )
        for path in sorted(paths)
    }
