"""bench report"""

from pathlib import Path

from harness.cli.commands import RESULTS, Reply, argument, option

EXAMPLES = """\b
Examples:
  bench report
  bench report previous --out review
"""


def command(
    run: str = argument(
        "RUN", "A run's id, its start or end, its folder, latest or previous.", "latest"
    ),
    out: Path | None = option("--out DIR", "Where to write. Default: RESULTS/reports/RUN."),
    results: Path = RESULTS,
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
