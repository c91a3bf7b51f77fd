"""bench export"""

from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError
from harness.cli.commands import Reply, Results
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench export results.csv
  bench export samples.parquet --table samples --run latest
  bench export night.json --format bencher
"""
BY_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".json": "github"}


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .csv, .parquet or .json file to write.")
    ],
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="csv, parquet, github (github-action-benchmark) or bencher. Default: by suffix.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="Default: every run, but for JSON the latest."),
    ] = None,
    table: Annotated[
        str, typer.Option(metavar="NAME", help="results, samples, rounds or layers.")
    ] = "results",
    results: Results = DEFAULT_RESULTS,
) -> Reply:
    """Write results as CSV, Parquet or a benchmark tracker's JSON."""
    from harness.cli import terminal
    from harness.cli.printing.standings import store_warnings
    from reports.exchange.exporting import FORMATS, TABLE_FORMATS, export

    form = form or BY_SUFFIX.get(file.suffix.lower())
    if form is None or form not in FORMATS:
        raise InputError(
            f"Name a {', '.join(BY_SUFFIX)} file, or a --format: {', '.join(FORMATS)}."
        )
    if table != "results" and form not in TABLE_FORMATS:
        raise InputError("--table is for CSV and Parquet only.")
    with store_warnings() as damage:
        count = export(results, file, form, run, table)
    unit = "rows" if form in TABLE_FORMATS else "series"
    terminal.out.print(f"Wrote {count} {unit} to {file}, as {form}.")
    return Reply(lambda: {"file": file, "format": form, unit: count, "warnings": damage})
