"""Reads a CSV of results into typed columns, or says which row is at fault and why."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import fields
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from backend.suggestions import nearest
from reports.analysis.cases import RIGHT
from reports.exchange import cells
from reports.store import StoreError, schema
from reports.store.files import LARGEST_TABLE, read_bytes

REQUIRED = ("started", "model", "device", "precision", "median_ms")
DELIMITERS = ",;\t|"
MOST_TITLE_ROWS = 30
LONGEST_MS = 86_400_000
_TYPES = {
    field.name: schema.column_type(field)
    for field in fields(schema.ResultRow)
    if schema.column_type(field) != list[str] and field.name not in ("case", "group", "run")
}
_AMOUNTS = ("max_rel_error", "memory_bytes", "workgroup", "attempt")
_TIMES = ("median_ms", "low_ms", "high_ms", "control_ms")
CHECKED = ("started", "status", *_TIMES, *_AMOUNTS)


def read_sheet(
    path: Path, decimal: str | None = None, day_first: bool | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The columns that results have, with None for an empty cell, and the names of the others."""
    try:
        text = read_bytes(path, LARGEST_TABLE).decode("utf-8-sig")
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise StoreError(f"{path}, row {line}: this is not UTF-8. Save it as CSV UTF-8.") from error
    delimiter, header_row, header = _header(path, text)
    places = {name: header.index(name) for name in header if name in _TYPES}
    if twice := [name for name in places if header.count(name) > 1]:
        raise StoreError(f"{path}, row {header_row}: there are two {twice[0]} columns.")

    numbers: list[int] = []
    columns: dict[str, list[str]] = {name: [] for name in places}
    shared: dict[str, str] = {}  # a year of rows repeats its names many times over
    below = islice(_rows(path, text, delimiter), header_row - 1, None)
    _, headings = next(below)
    for number, row in below:
        if not any(row) or row == headings:
            continue  # an empty row, or the header again where files were joined
        if any(row[len(header) :]):
            raise StoreError(f"{path}, row {number}: it has more cells than the header has names.")
        numbers.append(number)
        row += [""] * (len(header) - len(row))
        for name, place in places.items():
            columns[name].append(shared.setdefault(row[place], row[place]))
    if not numbers:
        raise StoreError(f"{path} has no rows below its header.")

    figures = [text for name in places if _TYPES[name] is float for text in columns[name]]
    mark = decimal or cells.decimal_mark(figures)
    if mark is None and delimiter != ";" and not any("," in text for text in figures):
        mark = "."
    if day_first is None:
        day_first = cells.day_comes_first(columns["started"])
    readers: dict[type, Callable[[str], Any]] = {
        str: cells.restore,
        bool: cells.truth,
        float: partial(cells.number, mark=mark),
        int: partial(cells.whole_number, mark=mark),
        datetime: partial(cells.moment, day_first=day_first),
    }
    typed = {}
    for name, texts in columns.items():
        values = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = _value(name, text, readers[_TYPES[name]])
            except ValueError as error:
                cell = f"{name} '{text}'" if text else name
                row_number = numbers[texts.index(text)]
                raise StoreError(f"{path}, row {row_number}: {cell} {error}.") from None
        typed[name] = pd.Series([values[text] for text in texts], numbers, object)
    rows = pd.DataFrame(typed)
    timeless = rows["median_ms"].isna()
    if "status" in rows:
        timeless &= rows["status"].isna() | rows["status"].isin(RIGHT)
    if timeless.any():
        raise StoreError(
            f"{path}, row {timeless.idxmax()}: median_ms has no value. If the run failed, "
            "say so in a status column."
        )
    own = {field.name for field in fields(schema.ResultRow)}
    return rows, [name for name in header if name and name not in own]


def _value(name: str, text: str, read: Callable[[str], Any]) -> Any:
    if not text or (_TYPES[name] is not str and text.casefold() in cells.UNKNOWNS):
        if name in REQUIRED and name != "median_ms":
            raise ValueError("has no value")
        return None
    if name in ("model", "device"):  # a no-break space, or macOS's accents, would split a series
        text = unicodedata.normalize("NFC", text.replace("\xa0", " "))
    value = read(text.lower() if name in ("status", "precision") else text)
    check_value(name, value)
    return value


def check_value(name: str, value: Any) -> None:
    """Raises ValueError for one of the right type that no result could have."""
    if name == "started":
        cells.check_year(value)
    if name in _TIMES and not 0 < value < math.inf:
        raise ValueError("is not a time above 0")
    if name in _TIMES and value > LONGEST_MS:
        raise ValueError("is longer than a day")
    if name in _AMOUNTS and value < 0:
        raise ValueError("is below 0")
    if name == "status" and value not in schema.STATUSES:
        raise ValueError(f"is not one of {', '.join(schema.STATUSES)}")


def _rows(
    path: Path, text: str, delimiter: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Numbered as a spreadsheet shows them."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, [cell.strip() for cell in row]
    except csv.Error as error:
        raise StoreError(f"{path}, row {number + 1}: its quoting is broken ({error}).") from error


def _header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, and the number and names of the row that has the most required columns."""
    candidates = [
        (delimiter, number, list(map(_name, row)))
        for delimiter in DELIMITERS
        for number, row in islice(
            _rows(path, text[:100_000] + "\n", delimiter, False), MOST_TITLE_ROWS
        )
    ]
    delimiter, number, names = max(candidates, key=lambda found: len({*found[2]} & {*REQUIRED}))
    if missing := [name for name in REQUIRED if name not in names]:
        near = nearest(missing[0], [name for name in names if name not in _TYPES])
        raise StoreError(
            f"{path}, row {number}: there is no {missing[0]} column"
            + (f", though there is '{near[0]}'" if near else "")
            + f". The header needs {', '.join(REQUIRED)}."
        )
    return delimiter, number, names


def _name(heading: str) -> str:
    """`Median (ms)` is median_ms."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")
