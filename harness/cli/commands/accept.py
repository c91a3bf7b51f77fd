"""bench accept"""

from pathlib import Path

from backend.errors import InputError
from harness.cli.commands import RESULTS, Reply, argument, flag, option

EXAMPLES = """\b
Examples:
  bench accept 3f2a9c01d7 --reason "the price of the accuracy fix"
  bench accept --all --reason "Android 17"
"""


def command(
    series: list[str] | None = argument(
        "SERIES", "Ids from `bench history`, or a model's or device's name."
    ),
    everything: bool = flag("--all", "Whatever fails now."),
    reason: str = option("--reason TEXT", "Shown with the change.", ""),
    results: Path = RESULTS,
) -> Reply:
    """Accept a regression, so that it becomes the baseline.

    A wrong or missing result can be accepted too. It then passes for as long as it lasts.
    """
    if bool(series) == everything:
        raise InputError("Name the series to accept, or pass --all. `bench history` lists them.")
    from harness.cli import terminal
    from harness.cli.printing.standings import store_warnings
    from harness.workflows.history import accept

    with store_warnings():
        accepted = accept(results, series or (), reason)
    if not accepted:
        terminal.out.print("There is nothing to accept.")
    for acceptance in accepted:
        terminal.paragraph(f"Accepted {acceptance.what}")
    return Reply(lambda: {"accepted": [one.model_dump(mode="json") for one in accepted]})
