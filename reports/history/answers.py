"""Each model file's right outputs are kept, to say how far the next file moves them.

They are the CPU reference's, so the figure belongs to the model and not to a GPU's rounding.
"""

import hashlib
import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from reports.history.changes import NewModel
from reports.history.series import Series

FOLDER = "answers"
MOST_VALUES = 100_000  # kept of each output
ROUNDING = 1e-4  # outputs that move less have not changed


def file_name(model_hash: str, input_hash: str) -> str:
    return f"{hashlib.sha256(f'{model_hash} {input_hash}'.encode()).hexdigest()[:24]}.npz"


def pack(outputs: Mapping[str, np.ndarray]) -> bytes:
    """In order and without their names, which exporters change at will. Integers are labels."""
    data, kept = io.BytesIO(), []
    for array in outputs.values():
        values = array.ravel()
        if len(values) > MOST_VALUES:
            values = values[np.random.RandomState(0).randint(len(values), size=MOST_VALUES)]
        kept += [np.array(array.shape), values]
    np.savez_compressed(data, *kept)
    return data.getvalue()


def new_models(root: Path, found: Sequence[Series], nights: int) -> Iterator[list[NewModel]]:
    """For each series, the model files of its last `nights` that may have moved its outputs."""
    compare = cache(lambda old, new: _compare(root / FOLDER / old, root / FOLDER / new))
    for series in found:
        events = []
        for mark in series.marks:
            if mark.column != "model_hash" or mark.point < len(series) - nights:
                continue
            inputs, point = series["input_hash"], mark.point
            before = int(np.flatnonzero(series["model_hash"][:point] == mark.old)[-1])
            moved, unknown = None, "so did its input, so the outputs cannot be compared"
            if inputs[before] == inputs[point]:
                moved, unknown = compare(
                    *(file_name(h, inputs[point]) for h in (mark.old, mark.new))
                )
            if moved is None or moved > ROUNDING:
                events.append(NewModel(series, before, point, point, "past", "", moved, unknown))
        yield events


def _compare(old: Path, new: Path) -> tuple[float | None, str]:
    """How far the output that moved most did, or why that is unknown."""
    try:
        with np.load(old) as a, np.load(new) as b:
            was, now = list(a.values()), list(b.values())
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None, "the store lacks the outputs to compare"
    if [shape.tolist() for shape in was[::2]] != [shape.tolist() for shape in now[::2]]:
        return None, "its outputs have other shapes"
    return max(map(_distance, was[1::2], now[1::2]), default=0.0), ""


def _distance(old: np.ndarray, new: np.ndarray) -> float:
    """The norm of the difference over the old norm. For ids and masks, the share that differ."""
    if old.dtype.kind != "f":
        return float(np.sum(old != new) / max(old.size, 1))
    old, new = old.astype(float), new.astype(float)
    return float(np.linalg.norm(new - old) / (np.linalg.norm(old) or np.linalg.norm(new) or 1))
