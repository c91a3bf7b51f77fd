"""Progress on stderr: a live row for each device on a terminal, and only events in a pipe."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from harness.cli.terminal import err, printable
from harness.support.progress import Line


class _Rows:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._tasks: dict[str, TaskID] = {}

    def status(self, row: str, text: str | None) -> None:
        if row not in self._tasks:
            self._tasks[row] = self._progress.add_task("", total=None, visible=False)
        shown = printable(text or "")
        self._progress.update(self._tasks[row], description=shown, visible=text is not None)

    def event(self, text: str) -> None:
        err.print(text)


@contextmanager
def progress_line(live: bool = True) -> Iterator[Line]:
    """Only one at a time may be `live`. Others show just their events."""
    with Progress(
        SpinnerColumn("line"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=err,
        expand=True,
        transient=True,
        refresh_per_second=4,  # drawing competes with a GPU that is the host's CPU
        redirect_stdout=False,
        disable=not (live and err.is_terminal),
    ) as progress:
        yield Line(_Rows(progress))
