"""bench history"""

from pathlib import Path

from harness.cli.commands import DASHBOARD, MOST_ROWS, RESULTS, Reply, flag, option

EXAMPLES = """\b
Examples:
  bench history
  bench history --model mobilenet --device pixel
  bench history --out public
"""


def command(
    model: str = option("--model TEXT", "Only models with this in their name.", ""),
    device: str = option("--device TEXT", "Only devices with this in their name.", ""),
    everything: bool = flag("--all", f"List every series, not just the worst {MOST_ROWS}."),
    out: Path | None = DASHBOARD,
    results: Path = RESULTS,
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
