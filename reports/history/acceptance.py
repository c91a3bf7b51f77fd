"""Regressions that someone has accepted. Each acceptance is a file, so stores merge by copying."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from reports.store import StoreWarning, new_run_id, save_file
from reports.store.files import LARGEST_JSON, read_bytes

FOLDER = "accepted"


class Acceptance(BaseModel):
    """As stored. A field is never renamed, and a new one needs a default."""

    format: Literal[1] = Field(default=1, exclude=True)  # only a later one is written out
    series: str
    metric: str  # or "status", for a wrong or missing result
    since: AwareDatetime  # the new baseline starts with this night
    until: AwareDatetime  # the latest night when it was accepted
    reason: str = ""
    what: str = ""  # the finding in words, for whoever reads the file


Accepted = dict[tuple[str, str], list[Acceptance]]  # by series and metric
_FILE = TypeAdapter(list[Acceptance])


def save_acceptances(root: Path, acceptances: Sequence[Acceptance]) -> None:
    save_file(root / FOLDER / f"{new_run_id()}.json", _FILE.dump_json(list(acceptances), indent=2))


def load_acceptances(root: Path) -> Accepted:
    found: Accepted = defaultdict(list)
    for path in sorted((root / FOLDER).glob("*.json")):
        try:
            text = read_bytes(path, LARGEST_JSON).decode("utf-8-sig")
            for acceptance in _FILE.validate_json(text):
                found[acceptance.series, acceptance.metric].append(acceptance)
        except (OSError, ValueError):
            said = f"{path} is damaged, or from a newer release. It is left out."
            warnings.warn(said, StoreWarning, stacklevel=2)
    return dict(found)
