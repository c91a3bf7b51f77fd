"""The models in a LiteRT file: each signature of a .tflite, and each file of a .task bundle.

FILE:PART names one of them. A part is a signature, or a bundled file without its suffix, and
parts nest, as in `gestures.task:hand_landmarker:hand_detector`.
"""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from backend.errors import InputError
from backend.user_files import LARGEST_MODEL, read_file

MODEL, BUNDLE = ".tflite", ".task"
MOST_PARTS, DEEPEST_BUNDLE = 256, 3
MOST_GROWTH = 20  # of a bundle as it is unpacked. MediaPipe's are not compressed at all
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    ValueError,
    EOFError,
    OSError,
)


@dataclass(frozen=True)
class LiteModel:
    part: str  # empty for a file's only model
    content: bytes  # of its .tflite file
    signature: int


def split_part(text: str) -> tuple[str, str]:
    """The file and the part that a MODEL names. A file of that very name wins."""
    pieces = text.split(":")
    for count, piece in enumerate(pieces[:-1], 1):
        if piece.lower().endswith((MODEL, BUNDLE)) and not os.path.lexists(text):
            return ":".join(pieces[:count]), ":".join(pieces[count:])
    return text, ""


def is_litert(path: Path) -> bool:
    return path.suffix.lower() in (MODEL, BUNDLE)


def models_in(path: Path, part: str) -> list[LiteModel]:
    """Those that the part names, or all of them."""
    content = read_file(path, LARGEST_MODEL)
    try:
        room = [min(LARGEST_MODEL, MOST_GROWTH * len(content))]
        found = list(islice(_models(content, path.suffix.lower(), (), room), MOST_PARTS + 1))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not 0 < len(found) <= MOST_PARTS:
        raise InputError(f"{path} must hold from 1 to {MOST_PARTS} {MODEL} models.")
    chosen = [model for model in found if not part or f"{model.part}:".startswith(f"{part}:")]
    if not chosen and found[0].part:
        raise InputError(f"{path} has no part '{part}'. It has {', '.join(m.part for m in found)}.")
    if not chosen:
        raise InputError(f"{path} holds one model. Leave out ':{part}'.")
    return chosen


def _models(
    content: bytes, suffix: str, parts: tuple[str, ...], room: list[int]
) -> Iterator[LiteModel]:
    """`room` holds the bytes that may still be unpacked."""
    from backend.tflite import signature_names

    if suffix == MODEL:
        names = signature_names(content)
        for index, name in enumerate(names or [""]):
            own = [name or str(index)] if len(names) > 1 else []
            yield LiteModel(":".join([*parts, *own]), content, index)
        return
    if len(parts) >= DEEPEST_BUNDLE:
        raise InputError(f"its bundles are nested over {DEEPEST_BUNDLE} deep")
    for file, member in _members(content, room):
        yield from _models(member, file.suffix.lower(), (*parts, file.stem), room)


def _members(content: bytes, room: list[int]) -> Iterator[tuple[PurePosixPath, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as bundle:
            for member in bundle.infolist():
                if is_litert(Path(member.filename)):
                    room[0] -= member.file_size
                    if room[0] <= 0:
                        raise InputError(
                            f"once unpacked, it must be under 2 GiB and under {MOST_GROWTH} times "
                            "its own size"
                        )
                    with bundle.open(member) as stream:
                        yield PurePosixPath(member.filename), stream.read(member.file_size)
    except DAMAGE as error:
        raise InputError(f"not a MediaPipe task bundle, or one cut short ({error})") from None
