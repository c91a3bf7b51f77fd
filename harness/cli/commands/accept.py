"""bench accept"""

from typing import Annotated

import typer

from backend.errors import InputError
from backend.suggestions import did_you_mean
from harness.cli.commands import shared_options as shared
from harness.request.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench accept 3f2a9c01d7 --reason "the price of the accuracy fix"
  bench accept --all --reason "Android 17"
"""


def command(
    series: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SERIES", help="Ids from `bench history`, or a model's or device's name."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Whatever fails now.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown with the change.")] = "",
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Accept a regression, so that it becomes the baseline.

    A wrong or missing result can be accepted too. It then passes for as long as it lasts.
    """
    if bool(series) == everything:
        raise InputError("Name the series to accept, or pass --all. `bench history` lists them.")
    from harness.cli import terminal
    from harness.cli.printing.standings import store_warnings
    from reports.history.acceptance import save_acceptances
    from reports.history.standing import load_standings

    with store_warnings():
        standings = load_standings(results)
    accepted = []
    known: set[str] = set()
    for standing in standings:
        names = {standing.series.id, standing.series.latest.model, standing.series.device}
        if everything or names & set(series or ()):
            accepted += standing.acceptances(reason)
        known |= names
    for name in set(series or ()) - known:
        hint = did_you_mean(name, known, "`bench history` lists them.")
        raise InputError(f"There is no series, model or device '{name}'.{hint}")
    console = terminal.console(json_output)
    if accepted:
        save_acceptances(results, accepted)
    else:
        console.print("There is nothing to accept.")
    for acceptance in accepted:
        terminal.paragraph(f"Accepted {acceptance.what}", to=console)
    if json_output:
        terminal.print_json({"accepted": [one.model_dump(mode="json") for one in accepted]})
