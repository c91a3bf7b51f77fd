"""Reads a table of image files and their labels."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from backend.errors import InputError
from harness.datasets.samples import read_text

DELIMITERS = ",;\t| "  # ImageNet's own lists use a space
LABEL_HEADINGS = ("label", "labels", "class", "class_id", "class id", "target", "category")
Rows = list[tuple[int, list[str]]]  # each with its line number


@dataclass(frozen=True)
class LabelledFile:
    file: str
    label: str
    where: str  # for messages


def read_labels(path: Path, names_image: Callable[[str], bool]) -> list[LabelledFile]:
    """The table starts at the first row that names an image. Titles may stand above it."""
    text = read_text(path)

    def is_entry(cells: list[str]) -> bool:
        return len(cells) > 1 and any(map(names_image, cells))

    splits = (_rows(path, text, delimiter) for delimiter in DELIMITERS)
    rows = max(splits, key=lambda rows: sum(is_entry(cells) for _, cells in rows))
    start = next((at for at, (_, cells) in enumerate(rows) if is_entry(cells)), None)
    if start is None:
        raise InputError(f"'{path}' has no row with an image and its label, such as: cat.png,3")
    heading = rows[start - 1][1] if start else []
    body = [(line, cells) for line, cells in rows[start:] if cells != heading]
    columns = range(len(body[0][1]))
    file_at = max(columns, key=lambda at: sum(names_image(_cell(row, at)) for _, row in body))
    label_at = _label_column(path, heading, body, file_at)
    entries = []
    for line, cells in body:
        entry = LabelledFile(
            _cell(cells, file_at), _cell(cells, label_at), f"line {line} of '{path}'"
        )
        if not (entry.file and entry.label):
            raise InputError(f"There is no {'label' if entry.file else 'image'} on {entry.where}.")
        entries.append(entry)
    return entries


def _rows(path: Path, text: str, delimiter: str) -> Rows:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read line {reader.line_num} of '{path}': {error}.") from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _label_column(path: Path, heading: list[str], body: Rows, file_at: int) -> int:
    filled = {at for _, cells in body for at, cell in enumerate(cells) if cell} - {file_at}
    headed = {_cell(heading, at).lower(): at for at in filled}
    for name in LABEL_HEADINGS:
        if name in headed:
            return headed[name]
    if len(filled) != 1:
        raise InputError(
            f"'{path}' has {len(filled)} columns besides its images. Head the one to use 'label'."
        )
    return filled.pop()


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
