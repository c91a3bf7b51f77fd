"""A tuning: what it is valid for, what it chooses, and its text file."""

import json
import tempfile
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from backend.errors import InputError
from backend.planning.fingerprint import digest
from backend.user_files import MIB, read_file
from harness.support.files import name_part

SUFFIX = ".tuning.json"
LARGEST_RECORD = 64 * MIB
Picks = dict[str, str]  # a candidate's label, by layer
Record = TypeVar("Record", bound=BaseModel)


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Key(_Strict):
    """All that a choice's speed or correctness may depend on. A tuning is used only if equal."""

    gpu: str
    driver: str
    precision: str
    storage: str
    settings: str  # those that a tuning leaves alone
    shaders: str  # a hash of the kernels that the model can use
    layers: str  # a hash of the layers' shapes, so that new weights keep their tuning

    @property
    def id(self) -> str:
        return digest([self.model_dump_json()])


class Rejection(_Strict):
    layer: str
    choice: str
    status: Literal["wrong", "imprecise", "failed", "unsupported"]
    reason: str


class Tuning(_Strict):
    format: Literal[1] = 1
    model: str  # for people; the key decides where it applies
    key: Key
    choices: Picks  # the other layers keep their defaults
    instead_of: str = ""  # the profile's storage, if this one was confirmed to be faster
    confirmed: str = ""  # what was measured, in words
    rejected: list[Rejection] = []

    @property
    def id(self) -> str:
        """Equal for tunings that give the same plan, so that history marks only real changes."""
        return digest([self.key.id, *map(repr, sorted(self.choices.items()))])


class Tunings(dict[Path, Tuning]):
    newer: tuple[Path, ...] = ()  # files that only a later release can read


class _NewerError(InputError):
    pass


def tuning_files(folder: Path | None) -> list[Path]:
    """Hidden files are editors' locks and macOS's metadata."""
    try:
        paths = list(folder.iterdir()) if folder else []
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:  # glob would pass over it, and the run would be untuned
        raise InputError(f"Cannot read the tunings in {folder}: {error.strerror}.") from None
    return sorted(path for path in paths if path.match(f"[!.]*{SUFFIX}"))


def read_tuning(path: Path) -> Tuning:
    return read_record(path, Tuning, "Delete it and tune again.")


def read_tunings(folder: Path | None) -> Tunings:
    tunings, seen = Tunings(), dict[Key, Path]()
    for path in tuning_files(folder):
        try:
            tunings[path] = tuning = read_tuning(path)
        except _NewerError:
            tunings.newer += (path,)
            continue
        other = seen.setdefault(tuning.key, path)
        if tunings[other].id != tuning.id:
            raise InputError(f"{other} and {path} tune the same thing differently. Delete one.")
    return tunings


def write_tuning(tuning: Tuning, folder: Path) -> Path:
    """It replaces those with the same key, whatever their files are called."""
    key = tuning.key
    parts = (tuning.model, key.gpu.split("(")[0].strip(), key.precision, key.storage, key.id[:8])
    paths = [path for path, other in read_tunings(folder).items() if other.key == key]
    paths = paths or [folder / ("-".join(map(name_part, parts)) + SUFFIX)]
    for path in paths:
        write_record(path, tuning)
    return paths[0]


def read_record(path: Path, kind: type[Record], remedy: str) -> Record:
    try:
        return kind.model_validate(json.loads(read_file(path, LARGEST_RECORD)))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int) and first["input"] > 1:
            raise _NewerError(f"{path} is from a newer release of vkbench. {remedy}") from None
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
    except (ValueError, RecursionError) as error:
        cause = f"it is not JSON: {error}"
    raise InputError(f"{path} is damaged, or not ours ({cause}). {remedy}")


def write_record(path: Path, record: BaseModel) -> None:
    """Renamed into place, so that a killed search leaves the last whole one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".making-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(record.model_dump_json(indent=2).encode() + b"\n")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
