"""bench nightly"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.commands import MOST_ROWS, Dashboard, Reply, Results
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench nightly suite.toml
  bench nightly suite.toml --check
  bench nightly suite.toml --tag release --scheduler tls://lab:8786

Exit status: 0 fine, 1 a regression or a wrong result, 2 a bad suite, 3 a device failed.
"""


def command(
    suite: Annotated[
        Path,
        typer.Argument(
            metavar="SUITE.toml", help="A TOML file of models, devices, variants and thresholds."
        ),
    ],
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="Your commit. Default: that of the suite's folder."),
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Stored with the night. Repeatable.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers have the phones."),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Begin a new night, even if one was interrupted.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only read the suite and its models.")
    ] = False,
    out: Dashboard = None,
    results: Results = DEFAULT_RESULTS,
) -> Reply:
    """Run a suite, and fail if anything has regressed.

    Phones run in parallel, suspects are measured again, and an interrupted night resumes.
    """
    from harness.cli import terminal
    from harness.cli.printing.standings import print_standings, store_warnings
    from harness.cli.progress import progress_line
    from harness.workflows.nightly.night import run_night
    from harness.workflows.nightly.suite import load_suite

    loaded = load_suite(suite)
    if check:
        models = {entry.name: list(entry.devices) for entry in loaded.entries}
        for name, devices in models.items():
            terminal.out.print(f"{name} on {', '.join(devices)}")
        return Reply(lambda: {"suite": loaded.name, "models": models})
    with store_warnings() as damage, progress_line(live=False) as line:
        night = run_night(loaded, results, line, commit, tag or (), scheduler, fresh, out)
    print_standings(night.standings, MOST_ROWS)
    terminal.out.print(f"Run: {night.run or 'none'}\nDashboard: {night.dashboard}")
    for error in night.errors:
        terminal.err.print(f"error: {error}")
    return Reply(lambda: {**night.as_json(), "warnings": damage}, night.exit_status())
