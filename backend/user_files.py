"""Reading the files that users name. docs/limits.md lists how large each kind may be."""

import errno
import os
import stat
from pathlib import Path

from backend.errors import InputError

MIB, GIB = 1 << 20, 1 << 30
LARGEST_MODEL = 2 * GIB  # protobuf's own limit, which also binds the CPU reference
MOST_NODES = 200_000


def check_file(path: Path, largest: int | None = None) -> None:
    """Raises OSError, as opening would, if reading could wait for ever or fill the memory."""
    facts = path.stat()
    if stat.S_ISDIR(facts.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(errno.EINVAL, "it is a pipe or a device, not a file", str(path))
    if largest is not None and facts.st_size >= largest:
        limit = f"{largest // GIB} GiB" if largest >= GIB else f"{largest // MIB} MiB"
        raise OSError(errno.EFBIG, f"such a file must be under {limit}", str(path))


def read_file(path: Path, largest: int) -> bytes:
    try:
        check_file(path, largest)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None


def check_text(text: str) -> None:
    """A name in another encoding reaches Python, but cannot be stored with the results."""
    try:
        text.encode()
    except UnicodeEncodeError:
        shown = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
        raise InputError(f"'{shown}' is not UTF-8 text. Give it another name.") from None
