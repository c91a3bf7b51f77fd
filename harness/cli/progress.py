"""Progress on stderr: a live line for each device on a terminal, and only events in a pipe."""

from dataclasses import dataclass, replace

from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from harness.cli.terminal import err, printable


@dataclass(frozen=True)
class Line:
    _progress: Progress
    _task: TaskID
    _prefix: str

    def about(self, topic: str) -> "Line":
        return replace(self, _prefix=f"{self._prefix}{topic}: ")

    def status(self, text: str) -> None:
        self._progress.update(self._task, description=printable(self._prefix + text), visible=True)

    def event(self, text: str) -> None:
        err.print(self._prefix + text)

    def end(self) -> None:
        self._progress.update(self._task, visible=False)


def live_progress(live: bool = True) -> Progress:
    return Progress(
        SpinnerColumn("line"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=err,
        expand=True,
        transient=True,
        refresh_per_second=4,  # drawing competes with a GPU that is the host's CPU
        redirect_stdout=False,
        disable=not (live and err.is_terminal),
    )


def new_line(progress: Progress) -> Line:
    return Line(progress, progress.add_task("", total=None, visible=False), "")
