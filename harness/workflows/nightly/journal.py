"""A night in progress. Each finished job is kept at once, so that an interrupted night resumes.

At its end the night becomes one run: a year is then 365 folders, however large the lab.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ValidationError

from backend.errors import ToolError
from harness.support.files import make_folder, name_part
from harness.support.progress import SILENT, Line
from reports import store
from reports.analysis.findings import findings
from reports.render.summary import markdown
from reports.store import Run, StoreError

# Later than this it is the next night, and what was finished would pass for fresh.
RESUME_WITHIN = timedelta(hours=18)
HEAD = "night.json"


class Head(BaseModel):
    format: Literal[1] = 1
    id: str
    started: AwareDatetime
    basis: str  # stands for the suite, its files, the commit and vkbench's version


class Journal:
    def __init__(self, root: Path, folder: Path, head: Head, line: Line) -> None:
        self.head = head
        self._root, self._folder, self._line = root, folder, line
        self.done: dict[str, Run] = {}
        for name in store.list_runs(folder):
            try:
                self.done[name] = store.read_run(folder / "runs" / name)
            except StoreError:  # it will be measured again
                _set_aside(folder / "runs" / name, root, line)

    def add(self, name: str, run: Run) -> None:
        try:
            store.save_run(self._folder, replace(run, id=name))
        except StoreError:  # as on a full disk: the log is then the only copy
            self._line.event(markdown(self.head.id, findings(run)))
            raise
        self.done[name] = run

    def finish(self, *more: Run, sorts_later_s: int = 0) -> Run | None:
        """Store the night, unless it has no rows."""
        runs = [*(self.done[name] for name in sorted(self.done)), *more]
        merged = store.merge_runs(self.head.id, runs) if runs else None
        if merged and self.head.id not in store.list_runs(self._root):
            merged.results["sorts_later_s"] = sorts_later_s
            store.save_run(self._root, merged)
        (self._folder / HEAD).unlink()
        shutil.rmtree(self._folder)
        return merged


@contextmanager
def open_journal(
    root: Path, suite: str, suite_id: str, basis: str, fresh: bool, line: Line = SILENT
) -> Iterator[Journal]:
    """The suite's unfinished night if it can go on. Otherwise that is stored, and another begun."""
    folder = root / "nights" / f"{name_part(suite)}-{suite_id}"
    make_folder(folder.parent, "--results")
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ToolError(f"Another `bench nightly` is running {suite} into {root}.") from None
    try:
        with suppress(OSError):  # a night that was stored under the name alone
            folder.with_name(name_part(suite)).rename(folder)
        now, journal = datetime.now(UTC), None
        try:
            journal = Journal(
                root, folder, Head.model_validate_json((folder / HEAD).read_bytes()), line
            )
        except ValidationError:
            _set_aside(folder, root, line)
        except FileNotFoundError:
            pass
        if journal:
            head = journal.head
            over = now - head.started > RESUME_WITHIN or head.id in store.list_runs(root)
            if fresh or over or head.basis != basis:
                journal.finish()
                journal = None
        if journal is None:
            shutil.rmtree(folder, ignore_errors=True)
            head = Head(id=store.new_run_id(now), started=now, basis=basis)
            store.save_file(folder / HEAD, head.model_dump_json().encode())
            journal = Journal(root, folder, head, line)
        yield journal
    finally:
        lock.release()


def _set_aside(path: Path, root: Path, line: Line) -> None:
    kept = path.rename(root / "nights" / f"unreadable-{store.new_run_id()}")
    line.event(f"warning: {path} is damaged, or from a newer release. It is moved to {kept}.")
