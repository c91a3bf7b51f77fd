"""What every kind of dataset gives: named samples, each with the index of its class."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from backend.errors import InputError
from backend.user_files import MIB, read_file
from harness.request.dataset import Dataset

MOST_SAMPLES = 5_000_000
LARGEST_LIST = 128 * MIB  # of labels or classes
# Spreadsheets and float arrays write class 3 as 3.0, 3,00 or 3.000e+00.
NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][+-]\d+)?")


@dataclass(frozen=True)
class Sample:
    name: str
    inputs: dict[str, np.ndarray]  # without the batch dimension
    label: int


class LabelledSamples(Protocol):
    """Can be read many times, always in the same order. Holds one sample at a time."""

    classes: "Classes"

    def __iter__(self) -> Iterator[Sample]: ...

    def __len__(self) -> int: ...


class Classes:
    """From a dataset's labels to places in the model's scores, and back."""

    def __init__(self, dataset: Dataset, labels: Iterable[str], count: int) -> None:
        distinct = sorted(set(map(_composed, labels)))
        self._count, self._file = count, dataset.classes
        self._numbers = _whole_numbers(distinct)
        self._numbered = len(self._numbers) == len(distinct)
        self._names: Sequence[str] = ()
        if dataset.classes is not None:
            self._names = read_text(Path(dataset.classes)).strip().splitlines()
            if len(self._names) != count:
                raise InputError(
                    f"'{dataset.classes}' has {len(self._names)} lines, "
                    f"but the model scores {count} classes."
                )
        elif not self._numbered:
            self._names = distinct
            if len(distinct) != count:
                word = next(label for label in distinct if label not in self._numbers)
                raise InputError(
                    f"'{dataset.path}' has {len(distinct)} different labels, such as '{word}', but "
                    f"the model scores {count} classes. Label with class numbers, or give the "
                    "model's class names with --classes FILE."
                )
        self._names = [_composed(name.strip()) for name in self._names]
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self._names):
            self._places.setdefault(name, []).append(place)
        if not self._numbered and not self._places.keys() >= set(distinct):
            # ImageNet's lists are like "n01440764 tench", and its folders have the first word.
            first_words = {name.split()[0]: at for name, at in self._places.items() if name}
            if first_words.keys() >= set(distinct):
                self._places = first_words
        self._numbered &= not self._places.keys() >= set(distinct)

    def place(self, label: str, sample: str) -> int:
        if self._numbered:
            if 0 <= self._numbers[label] < self._count:
                return self._numbers[label]
            problem = f"the model's classes run from 0 to {self._count - 1}"
        elif len(places := self._places.get(_composed(label), [])) == 1:
            return places[0]
        else:
            problem = f"'{self._file}' lists it {len(places)} times"
        raise InputError(f"The label of {sample} is '{label}', but {problem}.")

    def name(self, place: int) -> str:
        return self._names[place] if self._names else str(place)


def _composed(label: str) -> str:
    """macOS stores a folder's accents apart from their letters, and editors do not."""
    return unicodedata.normalize("NFC", label)


def _whole_numbers(labels: Sequence[str]) -> dict[str, int]:
    values = {text: float(text.replace(",", ".")) for text in labels if NUMBER.fullmatch(text)}
    thousands = [text for text in values if text.endswith((",000", ".000"))]
    if 0 < len(thousands) < len(values) == len(labels):
        raise InputError(f"The label '{thousands[0]}' is ambiguous. Write it with digits alone.")
    return {text: int(value) for text, value in values.items() if value.is_integer()}


def chosen(total: int, limit: int | None) -> Sequence[int]:
    """A seeded draw, in order. The first few of a set that is sorted by class would mislead."""
    if limit is None or limit >= total:
        return range(total)
    return sorted(np.random.default_rng(0).choice(total, limit, replace=False).tolist())


def read_text(path: Path) -> str:
    try:
        return read_file(path, LARGEST_LIST).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"'{path}' is not UTF-8 text. Save it as UTF-8.") from error
