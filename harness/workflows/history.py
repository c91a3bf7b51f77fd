"""`bench history` and `bench accept`: how each stored series stands, and new baselines."""

from collections.abc import Collection
from pathlib import Path

from backend.errors import InputError
from backend.suggestions import did_you_mean
from reports.history.acceptance import Acceptance, save_acceptances
from reports.history.series import plain_name
from reports.history.standing import Standing, load_standings


def history(
    results: Path, model: str, device: str, out: Path | None
) -> tuple[list[Standing], Path]:
    """The matching series, and a dashboard. The store's own dashboard always has every series."""
    from reports.history.dashboard import write_dashboard  # slow to import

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
    page = write_dashboard(chosen if out else standings, out or results / "history")
    return chosen, page.absolute()


def accept(results: Path, wanted: Collection[str], reason: str) -> list[Acceptance]:
    """Stores and returns them. `wanted` names series, models or devices; if none, it is all."""
    accepted = []
    known: set[str] = set()
    for standing in load_standings(results):
        names = {standing.series.id, standing.series.latest.model, standing.series.device}
        if not wanted or names.intersection(wanted):
            accepted += standing.acceptances(reason)
        known |= names
    for name in set(wanted) - known:
        hint = did_you_mean(name, known, "`bench history` lists them.")
        raise InputError(f"There is no series, model or device '{name}'.{hint}")
    if accepted:
        save_acceptances(results, accepted)
    return accepted
