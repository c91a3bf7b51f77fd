"""bench nightly"""

from pathlib import Path

from harness.cli.commands import DASHBOARD, MOST_ROWS, RESULTS, Reply, argument, flag, option

EXAMPLES = """\b
Examples:
  bench nightly suite.toml
  bench nightly suite.toml --check
  bench nightly suite.toml --tag release --scheduler tls://lab:8786

Exit status: 0 fine, 1 a regression or a wrong result, 2 a bad suite, 3 a device failed.
"""


def command(
    suite: Path = argument(
        "SUITE.toml", "A TOML file of models, devices, variants and thresholds.", ...
    ),
    commit: str | None = option(
        "--commit SHA", "Your commit. Default: that of the suite's folder."
    ),
    tag: list[str] | None = option("--tag TEXT", "Stored with the night. Repeatable."),
    scheduler: str | None = option(
        "--scheduler ADDRESS", "A Dask scheduler, whose workers have the phones."
    ),
    fresh: bool = flag("--fresh", "Begin a new night, even if one was interrupted."),
    check: bool = flag("--check", "Only read the suite and its models."),
    out: Path | None = DASHBOARD,
    results: Path = RESULTS,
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
