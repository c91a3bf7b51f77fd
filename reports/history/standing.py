"""How each series stands: its changes, and which of them still fail a night."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from reports.history.acceptance import Acceptance, Accepted, load_acceptances
from reports.history.changes import Change, Event, Problem
from reports.history.detection import find_shifts, is_surprise, standing_rises
from reports.history.series import OURS, Series, load_series
from reports.history.slowed_layer import name_slowed_layers
from reports.history.thresholds import LATENCY, METRICS, Metric, Thresholds, stored_thresholds
from reports.store import IMPORTED

STATES = (
    "wrong",
    "missing",
    "regressed",
    "tolerated",
    "accepted",
    "improved",
    "steady",
    "new",
    "idle",
)
FAILING = STATES[:3]
RECENT_NIGHTS = 14  # for which a series is still called improved or accepted


@dataclass
class Standing:
    series: Series
    changes: list[Change]  # oldest first
    problem: Problem | None
    idle: bool  # its suite has stopped measuring it

    @property
    def open(self) -> list[Event]:
        """What fails the night."""
        events = [] if self.idle else [self.problem, *self.changes]
        return [event for event in events if event and event.state == "open"]

    @property
    def state(self) -> str:
        if self.idle:
            return "idle"
        if self.problem and self.problem.state == "open":
            return "wrong" if self.problem.status in ("wrong", "imprecise") else "missing"
        if self.open:
            return "regressed"
        if any(change.state == "tolerated" for change in self.changes):
            return "tolerated"
        recent = [c for c in self.changes if c.reached >= len(self.series) - RECENT_NIGHTS]
        if self.problem or (recent and recent[-1].state == "accepted"):
            return "accepted"
        if recent and recent[-1].shift.ratio < 1:
            return "improved"
        return "steady" if len(self.series) > LATENCY.baseline else "new"

    def rank(self) -> tuple[int, float]:
        """Worst first."""
        rises = [c.shift.ratio for c in self.changes if c.state in ("open", "tolerated")]
        return STATES.index(self.state), -max(rises, default=0)

    def acceptances(self, reason: str) -> list[Acceptance]:
        """What would make the present state the baseline."""
        events = [*self.open, *(c for c in self.changes if c.state == "tolerated")]
        events.sort(key=lambda event: event.reached)
        latest = {e.metric if isinstance(e, Change) else "status": e for e in events}
        return [
            Acceptance(
                series=self.series.id,
                metric=metric,
                since=self.series.started(event.reached),
                until=self.series.started(-1),
                reason=reason,
                what=f"{self.series.title}: {event.sentence()}",
            )
            for metric, event in latest.items()
        ]

    def worth_measuring_again(self) -> bool:
        """Whether the latest night is a surprise, or tips a series into being reported."""
        series = self.series
        if not series["right"][-1] or series.latest.throttled:
            return False
        for metric, relative in _tracks(series):
            values = _values(series, metric, relative)
            changes = [c for c in self.changes if (c.metric, c.relative) == (metric.name, relative)]
            since = changes[-1].first if changes else 0
            if changes and changes[-1].state == "open" and not series["confirmed"][since:].any():
                return True
            known = values > 0
            if known[-1] and known.sum() > metric.baseline:
                rule = metric.rule(_thresholds(series))
                if is_surprise(values[known], int(known[:since].sum()), rule):
                    return True
        return False


def load_standings(root: Path) -> list[Standing]:
    standings = judge(load_series(root), load_acceptances(root))
    name_slowed_layers(root, [c for s in standings for c in s.open if isinstance(c, Change)])
    return standings


def judge(found: Sequence[Series], accepted: Accepted) -> list[Standing]:
    """Worst first."""
    nights: dict[str, datetime] = {}  # the latest of each suite, and of each family
    for series in found:
        for name in (series.latest.suite, series.family):
            nights[name] = max(nights.get(name, series.latest.started), series.latest.started)
    standings = []
    for series in found:
        suite, last = series.latest.suite, nights[series.family]
        idle = suite not in ("", IMPORTED) and last < nights[suite]
        problem = _problem(series, accepted) if series.latest.started == last else None
        standings.append(Standing(series, _changes(series, accepted), problem, idle))
    return sorted(standings, key=Standing.rank)


def _thresholds(series: Series) -> Thresholds:
    return stored_thresholds(series.latest.thresholds)


def _accepted(series: Series, metric: str, accepted: Accepted) -> list[Acceptance]:
    found = [one for name in series.ids for one in accepted.get((name, metric), [])]
    return sorted(found, key=lambda acceptance: acceptance.until)


def _problem(series: Series, accepted: Accepted) -> Problem | None:
    status = series.latest.status
    over_budget = status == "imprecise" and _thresholds(series).max_error is not None
    if (series["right"][-1] and not over_budget) or (
        status == "unsupported" and not series["right"].any()
    ):
        return None
    statuses = series["status"]  # a night without a result does not start a wrong answer anew
    others = np.flatnonzero((statuses != status) & (statuses != "failed"))
    before = int(others[-1]) if len(others) else -1
    first = before + 1 + int((statuses[before + 1 :] == status).argmax())
    for acceptance in _accepted(series, "status", accepted):
        if acceptance.since == series.started(first):
            return Problem(series, before, first, first, "accepted", acceptance.reason)
    return Problem(series, before, first, first, "open")


def _tracks(series: Series) -> Iterator[tuple[Metric, bool]]:
    yield from ((metric, False) for metric in METRICS)
    # The ratio to the control is free of the phone's moods, but it can only move if we did.
    if series["control_ms"][-1] > 0 and any(mark.column in OURS for mark in series.marks):
        yield LATENCY, True


def _values(series: Series, metric: Metric, relative: bool) -> np.ndarray:
    values = np.maximum(series[metric.column], metric.floor)
    if not relative:
        return values
    return np.where(
        series["control"] == series.latest.control, values / series["control_ms"], np.nan
    )


def _changes(series: Series, accepted: Accepted) -> list[Change]:
    if series.latest.throttled:
        return []  # how hot the phone ran decides these times
    changes: list[Change] = []
    for metric, relative in _tracks(series):
        if series.latest.emulated and metric is LATENCY:
            continue
        found = _track(series, metric, relative, _accepted(series, metric.name, accepted))
        plain = [c for c in changes if c.metric == metric.name]
        for change in found:
            seen = any(c.before < change.reached and change.before < c.reached for c in plain)
            if not relative or (change.suspected(OURS) and not seen):
                changes.append(change)
    for change in changes:
        lenient = change.metric == "latency" and not _thresholds(series).fail_on_phone
        if change.state == "open" and lenient and change.cause == "phone":
            change.state = "tolerated"
    return sorted(changes, key=lambda change: change.first)


def _track(
    series: Series, metric: Metric, relative: bool, accepted: list[Acceptance]
) -> Iterator[Change]:
    """An acceptance closes the record up to its day, and starts a new one at the accepted level."""
    values, times = _values(series, metric, relative), series["started"]
    start = 0
    for acceptance in (*accepted, None):
        end = restart = len(series)
        if acceptance:
            restart = int(np.searchsorted(times, _time(acceptance.since)))
            end = int(np.searchsorted(times, _time(acceptance.until), "right"))
        points = start + np.flatnonzero(values[start:end] > 0)
        rule = metric.rule(_thresholds(series), after_acceptance=start > 0)
        shifts = [
            replace(
                s,
                before=int(points[s.before]),
                first=int(points[s.first]),
                reached=int(points[s.reached]),
            )
            for s in find_shifts(values[points], series["confirmed"][points], rule)
        ]
        rises = standing_rises(shifts, rule)
        edges = [start, *(shift.first for shift in shifts), end]
        for shift, ((left, _), (_, right)) in zip(shifts, pairwise(pairwise(edges)), strict=True):
            if shift.first <= restart:
                state = "past" if shift not in rises else "accepted" if acceptance else "open"
                yield Change(
                    *(series, shift.before, shift.first, shift.reached, state),
                    note=acceptance.reason if acceptance else "",
                    metric=metric.name,
                    shift=shift,
                    stretch=range(left, right),
                    relative=relative,
                )
        start = max(start, restart)


def _time(moment: datetime) -> np.datetime64:
    return np.datetime64(round(moment.timestamp() * 1e6), "us")
