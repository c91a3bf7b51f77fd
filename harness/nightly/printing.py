"""Standings on the terminal."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from harness import terminal
from reports.history import summaries
from reports.history.standing import FAILING, Standing
from reports.store import StoreWarning


@contextmanager
def store_warnings() -> Iterator[list[str]]:
    """Prints each damaged file once, as a plain line. The list is filled when the block ends."""
    said: list[str] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", StoreWarning)
            yield said
    finally:
        said += dict.fromkeys(str(w.message) for w in caught if w.category is StoreWarning)
        for message in said:
            terminal.paragraph(f"warning: {message}", to=terminal.err)


def print_standings(standings: Sequence[Standing], console: Console, most: int | None) -> None:
    shown = standings[:most]
    if shown:
        table = summaries.table(shown)
        variants = [[*one.series.variant.split(), *one.series.labels] for one in shown]
        shared = [word for word in variants[0][1:] if all(word in words for words in variants)]
        rows: list[list[str | Text]] = [[*row] for row in table.rows]
        for row, standing, words in zip(rows, shown, variants, strict=True):
            row[0] = Text(standing.state, "bold red" if standing.state in FAILING else "")
            row[table.headings.index("Variant")] = ", ".join(w for w in words if w not in shared)
        if shared:
            terminal.paragraph(f"In every row: {'; '.join(shared)}.", style="dim", to=console)
        right = [table.headings[column] for column in table.numeric]
        terminal.table(
            table.headings, rows, right=right, optional=("Nights", "Median ms"), to=console
        )
    if len(shown) < len(standings):
        console.print(f"and {len(standings) - len(shown)} more: `bench history --all` lists them")
    for standing in shown:
        if events := summaries.news(standing):
            console.print()
            terminal.paragraph(standing.series.title, style="bold", to=console)
            for event in events:
                terminal.paragraph(event.sentence(), indent=2, to=console)
    console.print()
    terminal.paragraph(summaries.headline(standings), style="bold", to=console)
    if any(standing.open for standing in standings):
        console.print("To make a change the baseline: bench accept SERIES --reason TEXT")
