"""bench nightly"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.commands import shared_options as shared
from harness.cli.commands.history import MOST_ROWS, Dashboard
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
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Run a suite, and fail if anything has regressed.

    Phones run in parallel, suspects are measured again, and an interrupted night resumes.
    """
    from harness.cli import terminal
    from harness.cli.printing.standings import print_standings, store_warnings
    from harness.support.files import make_folder
    from harness.workflows.nightly.labs import DaskLab, LocalLab
    from harness.workflows.nightly.night import run_night
    from harness.workflows.nightly.revision import revision
    from harness.workflows.nightly.suite import load_suite
    from reports.history.dashboard import write_dashboard
    from reports.history.summaries import as_json

    loaded, console = load_suite(suite), terminal.console(json_output)
    if check:
        models = {entry.name: list(entry.devices) for entry in loaded.entries}
        for name, devices in models.items():
            console.print(f"{name} on {', '.join(devices)}")
        if json_output:
            terminal.print_json({"suite": loaded.name, "models": models})
        return
    folder = out or results / "history"
    make_folder(folder, "--out" if out else "--results")
    commit, git_tags = (commit, []) if commit else revision(suite.absolute().parent)
    tags = [*loaded.tags, *git_tags, *(tag or ())]
    with (
        closing(DaskLab(scheduler) if scheduler else LocalLab()) as lab,
        store_warnings() as damage,
    ):
        verdict = run_night(loaded, results, lab, commit, tags, fresh)
    page = write_dashboard(verdict.standings, folder, verdict.public_errors, verdict.own).absolute()
    print_standings(verdict.own, console, MOST_ROWS)
    console.print(f"Run: {verdict.run or 'none'}\nDashboard: {page}")
    for error in verdict.errors:
        terminal.err.print(f"error: {error}")
    if json_output:
        terminal.print_json(
            {
                "run": verdict.run,
                "commit": commit,
                "tags": tags,
                **as_json(verdict.own),
                "measured_again": verdict.measured_again,
                "dashboard": page,
                "errors": verdict.errors,
                "warnings": damage,
            }
        )
    raise typer.Exit(verdict.exit_status())
