"""What commands print. Names and messages are shown as they are, never read as markup."""

import json
import math
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rich.cells import cell_len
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


def console(json_output: bool) -> Console:
    """Where text for people goes: under --json, stdout is kept for the object."""
    return err if json_output else out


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


def paragraph(text: str, *, indent: int = 0, style: str | None = None, to: Console = out) -> None:
    """Wrapped between words on a terminal, and one line in a pipe."""
    margin = " " * indent
    if to.is_terminal:
        wrapper = textwrap.TextWrapper(to.width, margin, margin, break_on_hyphens=False)
        wrapper.break_long_words = False  # a path stays whole, to be copied
        to.print(wrapper.fill(text), style=style)
    else:
        to.print(margin + text)


def _cell(given: str | Text) -> Text:
    cell = given.copy() if isinstance(given, Text) else Text(printable(given))
    cell.plain = printable(cell.plain)
    return cell


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *,
    right: Collection[str] = (),
    to: Console = out,
) -> None:
    """Print a table. A narrow terminal folds cells; a pipe gets one whole line a row."""
    cells = [list(map(_cell, row)) for row in rows]
    grid = Table(box=None, padding=(0, GAP, 0, 0), pad_edge=False)
    for header in headers:
        grid.add_column(
            Text(header), justify="right" if header in right else "left", overflow="fold"
        )
    for row in cells:
        grid.add_row(*row)
    width = to.width
    if not to.is_terminal:
        columns = zip(headers, *cells, strict=True)
        width = sum(max(cell_len(str(cell)) for cell in column) + GAP for column in columns)
    for line in to.render_lines(grid, to.options.update(width=width), pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        to.print(text)
