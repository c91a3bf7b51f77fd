"""bench export"""

from pathlib import Path

from backend.errors import InputError
from harness.cli.commands import RESULTS, Reply, argument, option

EXAMPLES = """\b
Examples:
  bench export results.csv
  bench export samples.parquet --table samples --run latest
  bench export night.json --format bencher
"""
BY_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".json": "github"}


def command(
    file: Path = argument("FILE", "A .csv, .parquet or .json file to write.", ...),
    form: str | None = option(
        "--format NAME",
        "csv, parquet, github (github-action-benchmark) or bencher. Default: by suffix.",
    ),
    run: str | None = option("--run RUN", "Default: every run, but for JSON the latest."),
    table: str = option("--table NAME", "results, samples, rounds or layers.", "results"),
    results: Path = RESULTS,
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
