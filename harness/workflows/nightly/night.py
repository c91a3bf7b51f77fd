"""One night: run the suite, measure suspects again, store it all, and judge it."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from backend.errors import ToolError
from harness.subjects.control_file import pin_hash
from harness.support.clock import Clock
from harness.support.files import make_folder
from harness.support.progress import Line
from harness.workflows.nightly.assignments import Assignment, assign, carry_out, job_name
from harness.workflows.nightly.gaps import not_judged
from harness.workflows.nightly.job import Job, files_digest
from harness.workflows.nightly.journal import Journal, open_journal
from harness.workflows.nightly.labs import DaskLab, LocalLab
from harness.workflows.nightly.revision import revision
from harness.workflows.nightly.suite import Suite, digest
from reports import store
from reports.history import answers
from reports.history.acceptance import load_acceptances
from reports.history.changes import Problem
from reports.history.dashboard import write_dashboard
from reports.history.privacy import public
from reports.history.series import KEY_COLUMNS, LABELLING, load_rows, places, to_series, with_rows
from reports.history.standing import Standing, judge, load_standings
from reports.history.summaries import as_json
from reports.store import Run, schema

ABSENT = "The suite asks for it, but its device was not found."
REPLACED = (
    "Its model ran without this variant, as when a tuning or a profile picks another storage. "
    "Name the variant in the suite, or accept this to retire the series."
)


@dataclass
class NightResult:
    run: str | None  # None if nothing was stored
    commit: str
    tags: list[str]
    standings: list[Standing]  # of the series that this night measured
    measured_again: int  # jobs
    dashboard: Path
    errors: list[str]

    def as_json(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "standings"}
        return facts | as_json(self.standings)

    def exit_status(self) -> int:
        """A regression gives 1 even if a device failed, or one dead phone would hide them all."""
        events = [event for standing in self.standings for event in standing.open]
        if any(not (isinstance(event, Problem) and event.status == "failed") for event in events):
            return 1
        return 3 if events or self.errors else 0


def run_night(
    suite: Suite,
    root: Path,
    line: Line,
    commit: str | None,
    tags: Sequence[str],
    scheduler: str | None,
    fresh: bool,
    out: Path | None,
) -> NightResult:
    """The arguments from `commit` on are the options of `bench nightly`."""
    folder = out or root / "history"
    make_folder(folder, "--out" if out else "--results")
    commit, git_tags = (commit, []) if commit else revision(suite.path.absolute().parent)
    files = {entry.name: files_digest(entry.options) for entry in suite.entries}
    basis = digest(suite.path.read_bytes(), files, commit)
    with (
        closing(DaskLab(scheduler) if scheduler else LocalLab()) as lab,
        open_journal(root, suite.name, suite.id, basis, fresh, line) as journal,
    ):
        if journal.done:
            line.event(f"Resuming the night {journal.head.id}. Jobs done: {len(journal.done)}.")
        night = _Night(
            suite, root, lab, journal, line, files, commit, [*suite.tags, *git_tags, *tags]
        )
        try:
            return night.run(folder)
        except KeyboardInterrupt:
            raise ToolError("Interrupted. The same command resumes this night.") from None


class _Night:
    def __init__(
        self,
        suite: Suite,
        root: Path,
        lab: LocalLab,
        journal: Journal,
        line: Line,
        files: dict[str, str],  # files_digest, by model
        commit: str,
        tags: list[str],
    ) -> None:
        self._suite, self._root, self._lab, self._journal = suite, root, lab, journal
        self._line, self._files, self._tags = line, files, tags
        self._stamp: dict[str, Any] = {  # the columns that all its rows share
            "suite": suite.name,
            "suite_id": suite.id,
            "commit": commit,
            "tags": ",".join(dict.fromkeys(tags)),
            "started": journal.head.started,
        }
        self._sorts_later_s = 0
        self._clock = Clock()
        self._errors: list[str] = []
        self._serials = {serial for entry in suite.entries for serial in entry.serials}
        # Why a job has no result, by its name and its device's serial (None: no device was found).
        self._reasons: dict[tuple[str, str | None], str] = {}

    def run(self, dashboard: Path) -> NightResult:
        assignments = self._assignments()
        phones = [one.station for one in assignments if one.station.address != "host"]
        self._serials |= {name for phone in phones for name in (phone.serial, phone.address)}
        self._carry_out(assignments)
        standings = self._provisional()
        suspects = {
            (one.series.latest.job, one.series.latest.serial or "")
            for one in standings
            if self._is_tonights(one) and one.worth_measuring_again()
        }
        again = [one for one in assignments if (one.job, one.station.serial) in suspects]
        for one in again:
            self._line.event(
                f"{one.station.name}: {one.entry.name}: it has moved, and is measured again"
            )
        self._carry_out(
            [replace(one, attempt=n + 1) for one in again for n in range(one.entry.remeasure)]
        )
        run = self._journal.finish(*self._missing(standings), sorts_later_s=self._sorts_later_s)
        standings = load_standings(self._root) if store.list_runs(self._root) else []
        own = [one for one in standings if self._is_tonights(one)]
        self._errors += not_judged(run, standings, own) if run else []
        errors = list(dict.fromkeys(self._errors))
        page = write_dashboard(
            standings, dashboard, list(map(self._without_serials, errors)), own
        ).absolute()
        commit = self._stamp["commit"]
        return NightResult(
            run.id if run else None, commit, self._tags, own, len(again), page, errors
        )

    def _without_serials(self, text: str) -> str:
        return public(text, self._serials)

    def _assignments(self) -> list[Assignment]:
        wanted = [(entry, choice) for entry in self._suite.entries for choice in entry.devices]
        found = self._lab.find(list(dict.fromkeys(choice for _, choice in wanted)))
        for entry, choice in wanted:
            if isinstance(reason := found[choice], str):
                self._errors.append(f"{choice}: {reason}")
                self._reasons[job_name(entry, choice), None] = reason
        return assign(self._suite, found)

    def _carry_out(self, assignments: Sequence[Assignment]) -> None:
        left = [one for one in assignments if one.name not in self._journal.done]
        finished = count(1)

        def do(one: Assignment) -> None:
            self._do(one)
            self._line.event(
                f"{one.station.name}: {one.entry.name}: job {next(finished)} of {len(left)} ended"
            )

        carry_out(left, do, self._clock)

    def _do(self, assignment: Assignment) -> None:
        entry, station = assignment.entry, assignment.station
        profile = assignment.profile
        options = replace(entry.options, device=station.address, profile=profile)
        folder = self._root / store.CONTROLS
        prefix = assignment.control_prefix
        pins = {path: path.read_bytes() for path in sorted(folder.glob(f"{prefix}-*.zip"))}
        files = (
            files_digest(options) if profile != entry.options.profile else self._files[entry.name]
        )
        job = Job(options, list(pins.values()) if entry.control else None, files)
        result = self._lab.run(station, job, self._clock, self._line)

        self._errors += [f"{station.name}: {problem}" for problem in result.problems]
        self._reasons[assignment.job, station.serial] = " ".join(result.problems)
        for path, pin in pins.items():
            if pin_hash(pin) in result.unreadable_pins:
                self._line.event(
                    f"warning: {path} is damaged, or from a newer release. It is left out."
                )
        for name, pin in result.new_pins.items():
            store.save_file(folder / f"{prefix}-{name}.zip", pin)
        for name, data in result.answers.items():
            if not (path := self._root / answers.FOLDER / name).exists():
                store.save_file(path, data)
        if result.run is None:
            return
        rows = result.run.results.assign(
            **self._stamp,
            model=entry.name,
            device=station.name,
            serial=station.serial or None,
            reason=result.run.results["reason"].map(self._without_serials),
            job=assignment.job,
            attempt=assignment.attempt,
            thresholds=entry.thresholds.model_dump_json(exclude_defaults=True),
        )
        if ((rows["control"] != "") & rows["control_ms"].isna() & rows["median_ms"].notna()).any():
            self._line.event(f"warning: The control of {entry.name} did not run on {station.name}.")
        self._journal.add(assignment.name, replace(result.run, results=rows))

    def _provisional(self) -> list[Standing]:
        """As they would be if the night ended with its first attempts."""
        rows = load_rows(self._root) if store.list_runs(self._root) else None
        first = [run.results for name, run in self._journal.done.items() if name.endswith("-0")]
        if rows is not None:  # tonight must sort last, even after rows dated in the future
            began = pd.Timestamp(self._journal.head.started).tz_convert(None)
            ahead = (places(rows).max() - began).total_seconds()
            self._sorts_later_s = max(0, math.floor(ahead) + 1)
        if first:
            tonight = {"run": self._journal.head.id, "sorts_later_s": self._sorts_later_s}
            rows = with_rows(rows, pd.concat(first).assign(**tonight))
        return [] if rows is None else judge(to_series(rows), load_acceptances(self._root))

    def _is_tonights(self, standing: Standing) -> bool:
        return standing.series.latest.run == self._journal.head.id

    def _missing(self, standings: Sequence[Standing]) -> list[Run]:
        """A failed row for each series that the suite still asks for, and that has none tonight."""
        jobs = {
            job_name(entry, choice) for entry in self._suite.entries for choice in entry.devices
        }
        tonights = [one.series for one in standings if self._is_tonights(one)]
        ran = {(series.latest.job, series.latest.serial) for series in tonights}
        rows: list[schema.ResultRow] = []
        for one in standings:
            last = one.series.latest
            given_up = last.status == "failed" and one.problem and one.problem.state == "accepted"
            asked = last.suite == self._suite.name and last.job in jobs
            if asked and not self._is_tonights(one) and not given_up:
                kept = (*KEY_COLUMNS, *LABELLING, "profile", "job", "thresholds")
                reasons = (self._reasons.get((last.job, key)) for key in (last.serial or "", None))
                otherwise = REPLACED if (last.job, last.serial) in ran else ABSENT
                rows.append(
                    schema.ResultRow(
                        **{name: getattr(last, name) for name in kept if name != "throttled"},
                        **self._stamp,
                        case=len(rows),
                        group=len(rows),
                        run="",
                        status="failed",
                        reason=self._without_serials(next(filter(None, reasons), otherwise)),
                    )
                )
        others = (schema.frame(name) for name in ("samples", "rounds", "layers"))
        return [Run("", schema.frame("results", rows), *others)] if rows else []
