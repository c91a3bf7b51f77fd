"""Sorts a store's results into series: one model, device and variant, with a point a night."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reports.analysis.cases import RIGHT, labels, variant_name
from reports.history.privacy import code, public
from reports.store import load_columns, schema
from reports.store.identity import FLAGS
from reports.store.schema import AXES, ResultRow

# What may explain a change, by whose it is. Each is marked on a series wherever it changes.
OURS = {
    "model_hash": "model file",
    "input_hash": "input",
    "dataset": "dataset",
    "shader_hash": "shaders",
    "runtime_hash": "runtime binary",
    "runtime_files_hash": "runtime model, libraries or command",
    "tuning": "tuning",
    "profile": "profile",
    "version": "vkbench version",
}
PHONES = {"gpu": "GPU", "driver": "driver", "os_build": "OS build"}
# Each of these can change which shaders a plan uses, though nobody edited one.
_CHOOSE_SHADERS = ("model_hash", "tuning", "profile", "version")
FIGURES = ("median_ms", "low_ms", "high_ms", "control_ms", "max_rel_error", "memory_bytes", "top1")

_NAMING = ("model", "shape", "device", "serial", *AXES, "precise")
KEY_COLUMNS = (*_NAMING, *FLAGS)
_NOTES = ("status", "reason", "commit", "tags", "control", "thresholds", "suite", "job", "run")
LABELLING = ("synthetic", "gpu_mismatch", "converted_from", "rounds_to_codes")
_SOURCES = ("suite_id", "shader_source_hash")
_OTHERS = ("address", "started", "sorts_later_s", "case", "attempt", "imported", "dataset_size")
_COLUMNS = (*KEY_COLUMNS, *OURS, *PHONES, *FIGURES, *_NOTES, *_SOURCES, *LABELLING, *_OTHERS)


@dataclass(frozen=True)
class Mark:
    """A point at which something, such as the driver, differs from the point before."""

    point: int
    column: str
    old: str
    new: str


@dataclass(eq=False)
class Series:
    """`series["median_ms"]` is a column, with a value for each point, oldest first."""

    ids: list[str]  # its own, then those of the series that it continues
    latest: ResultRow
    _columns: dict[str, Any]
    _span: slice
    twin: str = ""  # tells phones of one name apart, without giving their serials away
    marks: list[Mark] = field(default_factory=list)

    def __getitem__(self, column: str) -> Any:
        return self._columns[column][self._span]

    def __len__(self) -> int:
        return int(self._span.stop - self._span.start)

    def started(self, point: int) -> datetime:
        return self["started"][point].item().replace(tzinfo=UTC)

    def place(self, point: int) -> datetime:
        """What the points are ordered by: `started`, unless a clock was wrong."""
        return self["place"][point].item().replace(tzinfo=UTC)

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def device(self) -> str:
        name = public(self.latest.device, [self.latest.serial, self.latest.address])
        return name if self.twin in name else f"{name} {self.twin}"

    @property
    def reason(self) -> str:
        """Why the latest result is not ok."""
        return " ".join(
            public(self.latest.reason, [self.latest.serial, self.latest.address]).split()
        )

    @property
    def subject(self) -> str:
        return f"{self.latest.model} on {self.device}"

    @cached_property
    def variant(self) -> str:
        return " ".join(filter(None, (variant_name(self.latest), self.latest.shape)))

    @cached_property
    def labels(self) -> list[str]:
        said = ["throttled"] if self.latest.throttled else []
        return [*labels(self.latest), *said, *([] if self.latest.suite else ["run by hand"])]

    @property
    def title(self) -> str:
        return f"{self.subject}, {self.variant}" + "".join(f" ({label})" for label in self.labels)


def load_series(root: Path) -> list[Series]:
    return to_series(load_rows(root))


def load_rows(root: Path) -> pd.DataFrame:
    return load_columns(root, _COLUMNS)


def with_rows(rows: pd.DataFrame | None, more: pd.DataFrame) -> pd.DataFrame:
    """Loaded rows, and those of a results table that is not in the store yet."""
    more = more[list(_COLUMNS)].astype({"memory_bytes": float, "dataset_size": float})
    return more if rows is None else pd.concat([rows, more], ignore_index=True)


def places(rows: pd.DataFrame) -> np.ndarray:
    started = rows["started"].dt.tz_localize(None).to_numpy("datetime64[us]")
    return started + rows["sorts_later_s"].to_numpy("timedelta64[s]")


def to_series(rows: pd.DataFrame) -> list[Series]:
    if rows.empty:
        return []
    right = rows["status"].isin(RIGHT)
    rows = rows.assign(
        right=right,
        throttled=rows["throttled"] & right,  # a wrong answer counts even when hot
        rehearsed=rows["profile"].astype("category").where(rows["rehearsal"]),
        by_hand=rows["suite"] == "",
        **{name: rows[name].astype(float).where(right) for name in FIGURES},
    )
    key = [*(name for name in KEY_COLUMNS if name != "throttled"), "rehearsed", "by_hand"]
    number = rows.groupby(key, observed=True, dropna=False, sort=False).ngroup().to_numpy()
    last_rows = pd.Series(number).drop_duplicates(keep="last").sort_values().index
    examples = _records(rows.iloc[last_rows])
    heirs = _heirs(examples)
    columns = _points(rows, heirs[number])

    starts = np.flatnonzero(np.diff(columns["series"], prepend=-1))
    ends = np.append(starts[1:], len(columns["series"]))
    ids: dict[int, list[str]] = defaultdict(list)
    for own, heir in enumerate(heirs):
        ids[heir].insert(0 if own == heir else len(ids[heir]), _id(examples[own]))
    latest = _records(rows.iloc[columns["row"][ends - 1]])
    found = {}
    for start, end, row in zip(starts, ends, latest, strict=True):
        heir = columns["series"][start]
        names = [*ids[heir], _id(examples[heir], throttled=True)]
        found[heir] = Series(names, row, columns, slice(start, end))
    _mark(found, columns, starts)
    _tell_twins_apart(list(found.values()))
    return sorted(found.values(), key=lambda series: series.title)


def plain_name(name: str) -> str:
    """`Pixel 10` is `pixel10`."""
    return re.sub(r"[\W_]", "", name).casefold()


def _records(rows: pd.DataFrame) -> list[ResultRow]:
    return schema.records("results", rows[list(_COLUMNS)])


def _id(row: ResultRow, throttled: bool = False) -> str:
    """Stored acceptances may name a series' throttled nights by an id of their own."""
    key = [throttled if column == "throttled" else getattr(row, column) for column in KEY_COLUMNS]
    key += [row.profile if row.rehearsal else "", not row.suite]
    return hashlib.sha256(repr(key).encode()).hexdigest()[:10]


def _heirs(examples: list[ResultRow]) -> np.ndarray:
    """Each series' own number, but for an imported one that a single nightly series continues.

    A table seldom says more than the precision, so whatever it left blank may be anything.
    """

    def outline(row: ResultRow) -> tuple[Any, ...]:
        device = plain_name(row.device)
        return row.model, device, row.precision, row.rehearsal, row.emulated

    measured = defaultdict(list)
    for number, row in enumerate(examples):
        if row.suite and not row.imported:
            measured[outline(row)].append(number)
    heirs = np.arange(len(examples))
    for number, row in enumerate(examples):
        if row.suite and row.imported:
            given = [name for name in _NAMING if getattr(row, name) and name != "device"]
            fitting = [
                other
                for other in measured[outline(row)]
                if all(getattr(examples[other], name) == getattr(row, name) for name in given)
            ]
            if len(fitting) == 1:
                heirs[number] = fitting[0]
    return heirs


def _points(rows: pd.DataFrame, series: np.ndarray) -> dict[str, Any]:
    """Columns, by series and time. A night's attempts are one point: their median, or the worst."""
    started = rows["started"].dt.tz_localize(None).to_numpy("datetime64[us]")
    badness = (~rows["right"]).to_numpy(int) + (rows["status"] == "wrong").to_numpy(int)
    place = places(rows)
    order = np.lexsort((rows["attempt"], rows["throttled"], badness, place, series))
    ends = np.append((np.diff(series[order]) != 0) | (np.diff(place[order]) != 0), True)
    chosen, point = order[ends], np.cumsum(ends) - ends
    columns: dict[str, Any] = {"row": chosen, "series": series[chosen]}
    columns |= {"started": started[chosen], "place": place[chosen]}
    for name in (*OURS, *PHONES, *_NOTES, *_SOURCES):
        columns[name] = rows[name].astype("category").array[chosen]
    for name in ("case", "throttled"):
        columns[name] = rows[name].to_numpy()[chosen]
    columns["confirmed"] = np.bincount(point, rows["attempt"].to_numpy()[order]) > 0
    columns["right"] = right = rows["right"].to_numpy()[chosen]
    repeated = np.bincount(point)[point] > 1
    medians = rows[list(FIGURES)].iloc[order[repeated]].groupby(point[repeated]).median()
    for name in FIGURES:
        columns[name] = values = rows[name].to_numpy()[chosen]
        values[medians.index] = medians[name]
        values[~right | ~np.isfinite(values)] = np.nan
    return columns


def _mark(found: dict[int, Series], columns: dict[str, Any], starts: np.ndarray) -> None:
    owner = columns["series"]
    for name in (*OURS, *PHONES):
        texts = columns[name]
        known = np.flatnonzero((texts != "") | (name == "tuning"))  # dropping a tuning counts
        moved = (np.diff(texts.codes[known]) != 0) & (np.diff(owner[known]) == 0)
        old, new = known[:-1][moved], known[1:][moved]
        points = new - starts[np.searchsorted(starts, new, "right") - 1]
        for number, point, was, now in zip(
            owner[new], points.tolist(), texts[old].tolist(), texts[new].tolist(), strict=True
        ):
            found[number].marks.append(Mark(point, name, was, now))
    for series in found.values():
        chosen_anew = {mark.point for mark in series.marks if mark.column in _CHOOSE_SHADERS}
        series.marks = [
            mark
            for mark in series.marks
            if mark.column != "shader_hash"
            or mark.point not in chosen_anew
            or _shaders_edited(series, mark.point)
        ]


def _shaders_edited(series: Series, point: int) -> bool:
    *earlier, now = series["shader_source_hash"][: point + 1]
    return next(filter(None, reversed(earlier)), now) != now


def _tell_twins_apart(found: list[Series]) -> None:
    serials = defaultdict(set)
    for series in found:
        if series.latest.serial:
            serials[series.latest.device].add(series.latest.serial)
    for series in found:
        if series.latest.serial and len(serials[series.latest.device]) > 1:
            series.twin = code(series.latest.serial)
