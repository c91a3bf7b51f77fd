"""`bench report`: a stored run's page and charts."""

from pathlib import Path

from backend.errors import InputError
from reports.render.html import write_report
from reports.store import Run, open_run, report_folder


def report(results: Path, run: str, out: Path | None) -> tuple[Run, Path]:
    """The run, and its page."""
    opened = open_run(results, run)
    folder = out or report_folder(results, opened.id)
    try:
        return opened, write_report(opened, folder, png=True).absolute()
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from error
