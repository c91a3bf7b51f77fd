"""What commands print. Names and messages are shown as they are, never read as markup."""

import json
import math
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With control characters spelt out, since a terminal would obey them."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = _PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = _PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

GAP = 2  # between columns


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(_plain(value), indent=2, allow_nan=False, default=str) + "\n")


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def paragraph(
    text: str, *, indent: int = 0, hang: int = 0, style: str | None = None, to: Console = out
) -> None:
    """Wrapped between words on a terminal, and one line in a pipe. `hang` indents later lines."""
    margin = " " * indent
    if to.is_terminal:
        wrapper = textwrap.TextWrapper(
            to.width, margin, margin + " " * hang, break_on_hyphens=False
        )
        wrapper.break_long_words = False  # a path stays whole, to be copied
        to.print(wrapper.fill(text), style=style)
    else:
        to.print(margin + text)


def errors(messages: Iterable[str]) -> None:
    for message in messages:
        paragraph(f"error: {message}", to=err)


def _cell(given: str | Text) -> Text:
    cell = given.copy() if isinstance(given, Text) else Text(printable(given))
    cell.plain = printable(cell.plain)
    return cell


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *,
    right: Collection[str] = (),
    optional: Sequence[str] = (),
    to: Console = out,
) -> None:
    """Print a table. A pipe gets one whole line a row.

    A narrow terminal loses the `optional` columns, first to last, and then folds cells.
    """
    columns = [list(map(_cell, column)) for column in zip(headers, *rows, strict=True)]
    for header in optional:
        if to.is_terminal and _width(columns) > to.width:
            columns = [column for column in columns if column[0].plain != header]
    width = to.width if to.is_terminal else _width(columns)
    # Names and figures stay whole, if folding between words can make room for them.
    words = [[word for cell in column for word in cell.split(" ")] for column in columns]
    whole = _width(words) <= width
    grid = Table(box=None, padding=(0, GAP, 0, 0), pad_edge=False)
    for column, its_words in zip(columns, words, strict=True):
        grid.add_column(
            column[0],
            justify="right" if column[0].plain in right else "left",
            overflow="fold",
            no_wrap=whole and _width([column]) == _width([its_words]),
        )
    for row in list(zip(*columns, strict=True))[1:]:
        grid.add_row(*row)
    for line in to.render_lines(grid, to.options.update(width=width), pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        to.print(text)


def _width(columns: Sequence[Sequence[Text]]) -> int:
    return sum(max(cell.cell_len for cell in column) + GAP for column in columns) - GAP
