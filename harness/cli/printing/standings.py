"""Standings on the terminal."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.text import Text

from harness.cli import terminal
from reports.history import summaries
from reports.history.standing import FAILING, Standing
from reports.store import StoreWarning

ONE_TABLE_WIDTH = 140  # a narrower terminal gets a table for each model and device
SUBJECT = ("Model", "Device")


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


def _print_table(standings: Sequence[Standing], subject: str = "") -> None:
    """What the rows share is said once, above them. So is a `subject`: their model and device."""
    table = summaries.table(standings)
    variants = [[*one.series.variant.split(), *one.series.labels] for one in standings]
    shared = [word for word in variants[0][1:] if all(word in words for words in variants)]
    rows: list[list[str | Text]] = [[*row] for row in table.rows]
    for row, standing, words in zip(rows, standings, variants, strict=True):
        row[0] = Text(standing.state, "bold red" if standing.state in FAILING else "")
        row[table.headings.index("Variant")] = ", ".join(w for w in words if w not in shared)
    if subject:
        terminal.paragraph(subject, style="bold")
    if shared:
        terminal.paragraph(f"In every row: {'; '.join(shared)}.", style="dim")
    kept = [n for n, name in enumerate(table.headings) if not (subject and name in SUBJECT)]
    terminal.table(
        [table.headings[n] for n in kept],
        [[row[n] for n in kept] for row in rows],
        right=[table.headings[n] for n in table.numeric],
        optional=("Nights", "Median ms"),
    )
    terminal.out.print()


def print_standings(standings: Sequence[Standing], most: int | None) -> None:
    shown = standings[:most]
    if terminal.out.is_terminal and terminal.out.width < ONE_TABLE_WIDTH:
        alike = defaultdict(list)
        for one in shown:
            alike[one.series.subject, one.series.latest.shape, *one.series.labels].append(one)
        for (subject, *_), some in alike.items():
            _print_table(some, subject)
    elif shown:
        _print_table(shown)
    if len(shown) < len(standings):
        terminal.out.print(
            f"and {len(standings) - len(shown)} more: `bench history --all` lists them\n"
        )
    for standing in shown:
        if events := summaries.news(standing):
            terminal.paragraph(standing.series.title, style="bold")
            for event in events:
                terminal.paragraph(event.sentence(), indent=2)
            terminal.out.print()
    terminal.paragraph(summaries.headline(standings), style="bold")
    if any(standing.open for standing in standings):
        terminal.out.print("To make a change the baseline: bench accept SERIES --reason TEXT")
