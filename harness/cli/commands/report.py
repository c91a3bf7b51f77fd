"""bench report"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.commands import Reply, Results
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
    results: Results = DEFAULT_RESULTS,
) -> Reply:
    """Write a run's HTML report and its charts.

    Beside the page go PNG and SVG charts, a Markdown summary and a Perfetto trace.
    """
    from harness.cli import terminal
    from harness.workflows.report import report
    from reports.render.summary import headlines

    opened, page = report(results, run, out)
    for sentence in headlines(opened):
        terminal.paragraph(sentence)
    terminal.out.print(f"Report: {page}")
    return Reply(lambda: {"run": opened.id, "report": page})
