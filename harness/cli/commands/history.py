"""bench history"""

from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError
from harness.cli.commands import shared_options as shared
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench history
  bench history --model mobilenet --device pixel
  bench history --out public
"""
MOST_ROWS = 60
Dashboard = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="For the dashboard. Default: RESULTS/history."),
]


def command(
    model: Annotated[
        str, typer.Option(metavar="TEXT", help="Only models with this in their name.")
    ] = "",
    device: Annotated[
        str, typer.Option(metavar="TEXT", help="Only devices with this in their name.")
    ] = "",
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every series, not just the worst {MOST_ROWS}.")
    ] = False,
    out: Dashboard = None,
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Show trends and changes, worst first.

    Also writes a static dashboard, with summary.md and junit.xml beside it.
    """
    from harness.cli import terminal
    from harness.cli.printing.standings import print_standings, store_warnings
    from reports.history.dashboard import write_dashboard
    from reports.history.series import plain_name
    from reports.history.standing import load_standings
    from reports.history.summaries import as_json

    with store_warnings() as damage:
        standings = load_standings(results)
    chosen = [
        standing
        for standing in standings
        if plain_name(model) in plain_name(standing.series.latest.model)
        and plain_name(device) in plain_name(standing.series.device)
    ]
    if not chosen:
        known = list(dict.fromkeys(standing.series.subject for standing in standings))
        raise InputError(f"No series matches. {results} has, for one, {'; '.join(known[:5])}.")
    page = write_dashboard(chosen if out else standings, out or results / "history").absolute()
    console = terminal.console(json_output)
    print_standings(chosen, console, None if everything else MOST_ROWS)
    console.print(f"Dashboard: {page}")
    if json_output:
        terminal.print_json({**as_json(chosen), "dashboard": page, "warnings": damage})
