"""A table's cells, as spreadsheets write and read them. A bad one raises ValueError."""

import math
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2}")
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
UNKNOWNS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def defuse(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def truth(text: str) -> bool:
    if text.casefold() not in _TRUTHS:
        raise ValueError("is neither true nor false")
    return _TRUTHS[text.casefold()]


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark, taken from the first number that can be read in only one way."""
    for text in texts:
        marks = re.findall(r"[.,]", text)
        if marks and not _EITHER_MARK.fullmatch(text):
            return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]
    return None


def number(text: str, mark: str | None) -> float:
    text = _GROUPING.sub("", text).replace("\u2212", "-")
    if mark is None and _EITHER_MARK.fullmatch(text):
        raise ValueError("could have a decimal mark or a thousands mark. Pass --decimal , or .")
    grouping = "." if mark == "," else ","
    if re.match(rf"[+-]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(?![\d{grouping}])", text):
        text = text.replace(grouping, "")
    if grouping in text:
        raise ValueError(f"is not a number with '{mark or '.'}' as its decimal mark, as others are")
    try:
        return float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        raise ValueError("is not a number") from None


def whole_number(text: str, mark: str | None) -> int:
    value = number(text, mark)
    if not (math.isfinite(value) and value == int(value) and abs(value) < 2**53):
        raise ValueError("is not a whole number")
    return int(value)


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month, from the first unambiguous date. Dotted dates are day first."""
    for text in texts:
        if found := _NUMERIC_DATE.match(text):
            if int(found[1]) > 12 or int(found[3]) > 12:
                return int(found[1]) > 12
            if found[2] == ".":
                return True
    return None


def check_year(found: datetime) -> None:
    if not 1990 < found.year <= datetime.now(UTC).year + 10:
        raise ValueError(f"would be in the year {found.year}")


def moment(text: str, day_first: bool | None) -> datetime:
    """In UTC, which is also what a time with no zone is taken to be."""
    found = _moment(text, day_first)
    check_year(found)
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def _moment(text: str, day_first: bool | None) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a date cell that lost its format
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(86400 * float(text.replace(",", "."))))
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    numeric = _NUMERIC_DATE.match(text)
    if numeric and day_first is None and int(numeric[1]) != int(numeric[3]):
        raise ValueError("could start with the day or the month. Pass --dates dmy or --dates mdy")
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            one, other = (
                parser.parse(text, default=default, dayfirst=bool(numeric and day_first))
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
    except (ValueError, ArithmeticError, parser.UnknownTimezoneWarning):
        raise ValueError("is not a date and time such as 2026-03-14 02:00+01:00") from None
    if one != other:
        raise ValueError("lacks its year, month or day")
    if numeric and int(numeric[1 if day_first else 3]) != one.day:
        raise ValueError("has its day and month the other way round from the other dates")
    return one
