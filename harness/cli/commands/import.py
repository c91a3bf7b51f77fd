"""bench import"""

from dataclasses import asdict
from pathlib import Path

from backend.errors import InputError
from harness.cli.commands import RESULTS, Reply, argument, option

EXAMPLES = """\b
Examples:
  bench import old-results.csv
  bench import sheet.csv --dates dmy --decimal ,
  bench import ../other-lab/bench-results
"""
DAY_FIRST = {None: None, "dmy": True, "mdy": False}


def command(
    file: Path = argument("FILE", "A CSV or Parquet file, or another store.", ...),
    dates: str | None = option("--dates dmy|mdy", "How to read a date like 03/04/2026."),
    decimal: str | None = option("--decimal .|,", "The decimal mark, for a number like 1,234."),
    results: Path = RESULTS,
) -> Reply:
    """Add earlier results, from a table or another store.

    A table needs started, model, device, precision and median_ms, and may have any other column of
    the results. Importing twice adds nothing.
    """
    if dates not in DAY_FIRST:
        raise InputError(f"--dates takes dmy or mdy, not '{dates}'.")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes a point or a comma, not '{decimal}'.")
    from harness.cli import terminal
    from harness.cli.printing.standings import store_warnings
    from reports.exchange.importing import import_store, import_table

    with store_warnings() as damage:
        if file.is_dir():
            done = import_store(results, file)
        else:
            done = import_table(results, file, decimal, DAY_FIRST[dates])
    if done.ignored_columns:
        terminal.out.print(f"Results have no such columns as: {', '.join(done.ignored_columns)}.")
    terminal.out.print(f"New {done.unit}: {done.added}. Already in {results}: {done.known}.")
    return Reply(lambda: {**asdict(done), "warnings": damage})
