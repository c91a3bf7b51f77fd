"""bench report"""

from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError
from harness.cli.commands import shared_options as shared
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench report
  bench report previous --out review
"""


def command(
    run: Annotated[
        str,
        typer.Argument(
            metavar="RUN", help="A run's id, its start or end, its folder, latest or previous."
        ),
    ] = "latest",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. Default: RESULTS/reports/RUN."),
    ] = None,
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Write a run's HTML report and its charts.

    Beside the page go PNG and SVG charts, a Markdown summary and a Perfetto trace.
    """
    from harness.cli import terminal
    from reports.render.html import write_report
    from reports.render.summary import headlines
    from reports.store import open_run, report_folder

    opened = open_run(results, run)
    folder = out or report_folder(results, opened.id)
    try:
        page = write_report(opened, folder, png=True).absolute()
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from error
    console = terminal.console(json_output)
    for sentence in headlines(opened):
        terminal.paragraph(sentence, to=console)
    console.print(f"Report: {page}")
    if json_output:
        terminal.print_json({"run": opened.id, "report": page})
