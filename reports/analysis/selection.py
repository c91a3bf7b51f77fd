"""Which cases a user means by `highp`, `workgroup=32` or `mediump,storage=texture`."""

import re

from backend.suggestions import did_you_mean, nearest
from reports.analysis.cases import value_on
from reports.store import StoreError
from reports.store.schema import AXES, ResultRow

# Values that name their axis by themselves.
_BARE = {
    **dict.fromkeys(("fp32", "highp", "mediump", "lowp", "f16", "int8"), "precision"),
    **dict.fromkeys(("buffer", "texture"), "storage"),
    **dict.fromkeys(("optimal", "linear"), "tiling"),
    "emulated": "emulated",
    "mixed": "precise",
}


class ComparisonError(StoreError):
    """What was asked for cannot be compared. Exit status 2."""


def is_variant(text: str) -> bool:
    """Whether the text is meant as a variant, perhaps misspelt, and not as a run."""
    words = _words(text)
    return bool(words) and all("=" in word or nearest(word, _BARE) for word in words)


def parse_variant(text: str) -> dict[str, str]:
    """The axes that the text names, with their values."""
    wanted: dict[str, str] = {}
    for word in _words(text) or [text]:
        axis, equals, value = word.partition("=")
        if not equals:
            if word not in _BARE:
                raise ComparisonError(f"'{word}' is not a variant.{_hint(word, list(_BARE))}")
            axis, value = _BARE[word], word
        elif axis not in AXES:
            raise ComparisonError(f"'{axis}' is not an axis.{_hint(axis, list(AXES))}")
        if wanted.setdefault(axis, value) != value:
            raise ComparisonError(f"'{text}' gives {axis} twice. Name one variant on each side.")
    return wanted


def matches(case: ResultRow, wanted: dict[str, str]) -> bool:
    return all(
        value_on(axis, case).lower() == value if axis in AXES else getattr(case, axis)
        for axis, value in wanted.items()
    )


def alike(a: ResultRow, b: ResultRow, but_for: set[str]) -> bool:
    """Whether two cases agree on every other axis that matters to both."""
    if a.emulated != b.emulated and a.precision == b.precision and "emulated" not in but_for:
        return False
    values = [(value_on(axis, a), value_on(axis, b)) for axis in AXES if axis not in but_for]
    return all(one == other or "n/a" in (one, other) for one, other in values)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,]+", text.lower())


def _hint(word: str, choices: list[str]) -> str:
    return did_you_mean(word, choices, f"Choose from {', '.join(choices)}.")
