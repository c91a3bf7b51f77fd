"""bench history"""

from typing import Annotated

import typer

from harness.cli.commands import MOST_ROWS, Dashboard, Reply, Results
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench history
  bench history --model mobilenet --device pixel
  bench history --out public
"""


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
    results: Results = DEFAULT_RESULTS,
) -> Reply:
    """Show trends and changes, worst first.

    Also writes a static dashboard, with summary.md and junit.xml beside it.
    """
    from harness.cli import terminal
    from harness.cli.printing.standings import print_standings, store_warnings
    from harness.workflows.history import history
    from reports.history.summaries import as_json

    with store_warnings() as damage:
        chosen, page = history(results, model, device, out)
    print_standings(chosen, None if everything else MOST_ROWS)
    terminal.out.print(f"Dashboard: {page}")
    return Reply(lambda: {**as_json(chosen), "dashboard": page, "warnings": damage})
