"""The GLSL that a build sees: the built-in files, with a user's folder laid over them."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import shaders
from backend.errors import InputError

KERNEL, INCLUDE = ".comp", ".glsl"


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes


def read_sources(folder: Path | None = None) -> dict[str, Source]:
    """By the name that an #include would use. InputError if the folder replaces nothing."""
    builtin = _read(shaders.SOURCE_DIR)
    if folder is None:
        return builtin
    if not folder.is_dir():
        raise InputError(f"--shaders takes builtin or a folder, and {folder} is not one.")
    own = _read(folder)
    for name in own:
        if name.endswith(KERNEL) and name not in builtin:
            near = get_close_matches(name, builtin, n=1)
            hint = f"Did you mean {near[0]}?" if near else "Rename it, or move it out."
            raise InputError(f"{folder / name} replaces no built-in kernel. {hint}")
    if not own.keys() & builtin.keys():
        raise InputError(
            f"{folder} has no file that replaces a built-in one. "
            "`bench build --sources DIR` writes them out to start from."
        )
    return builtin | own


def write_sources(sources: dict[str, Source], folder: Path) -> list[Path]:
    for name, source in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.text)
    return [folder / name for name in sources]


def _read(folder: Path) -> dict[str, Source]:
    found = {}
    for path in sorted(folder.rglob("*")):
        # Hidden files are editors' locks and macOS's metadata.
        if path.suffix in (KERNEL, INCLUDE) and not path.name.startswith("."):
            try:
                text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")  # glslc refuses a BOM
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from None
            found[path.relative_to(folder).as_posix()] = Source(path, text)
    return found
