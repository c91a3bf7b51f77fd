"""Writes the dashboard: an index, worst first, and a page of charts for each model and device."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from reports.history import plot, summaries
from reports.history.standing import Standing
from reports.history.thresholds import METRICS
from reports.render.templating import templates
from reports.store import StoreError

MOST_CHARTED = 30  # on the index
PAGES = f"series-{'[0-9a-f]' * 10}.html"


def write_dashboard(
    standings: Sequence[Standing],
    folder: Path,
    errors: Sequence[str] = (),
    summarised: Sequence[Standing] | None = None,
) -> Path:
    """Write the pages, and return the index's path. summary.md and junit.xml may cover fewer."""
    brief = standings if summarised is None else summarised
    pages: dict[str, list[Standing]] = {}
    for standing in standings:
        pages.setdefault(_page_name(standing), []).append(standing)
    environment = templates()
    environment.globals.update(plot=plot, summaries=summaries, metrics=METRICS, page=_page_name)
    index, page = map(environment.get_template, ("history.html", "series.html"))
    urgent = [standing for standing in standings if summaries.news(standing)]
    latest = max(
        (standing.series.latest for standing in standings),
        key=lambda row: row.started,
        default=None,
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob(PAGES):
            if old.name not in pages:
                old.unlink()
        for name, members in pages.items():
            (folder / name).write_bytes(page.render(standings=members).encode())
        text = index.render(
            standings=standings, urgent=urgent[:MOST_CHARTED], errors=errors, latest=latest
        )
        (folder / "index.html").write_bytes(text.encode())
        (folder / "summary.md").write_bytes(summaries.markdown(brief, errors).encode())
        (folder / "junit.xml").write_bytes(summaries.junit(brief, errors))
    except OSError as error:
        raise StoreError(f"Cannot write the dashboard in {folder}: {error.strerror}.") from error
    return folder / "index.html"


def _page_name(standing: Standing) -> str:
    return f"series-{hashlib.sha256(standing.series.subject.encode()).hexdigest()[:10]}.html"
