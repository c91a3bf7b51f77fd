"""How each series stands: its changes, and which of them still fail a night."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from reports.history.acceptance import Acceptance, Accepted, load_acceptances
from reports.history.answers import new_models
from reports.history.changes import Event, MetricChange, NewModel, Problem, Unjudged
from reports.history.detection import LARGE, Rule, find_shifts, is_surprise, standing_rises
from reports.history.series import OURS, Series, load_series
from reports.history.slowed_layer import name_slowed_layers
from reports.history.thresholds import (
    ACCURACY,
    ERROR,
    LATENCY,
    METRICS,
    QUANTIZED_ERROR_FLOOR,
    Metric,
    Thresholds,
    stored_thresholds,
)
from reports.store import IMPORTED

STATES = (
    "wrong",
    "missing",
    "regressed",
    "unjudged",
    "tolerated",
    "changed",
    "accepted",
    "improved",
    "steady",
    "new",
    "idle",
)
FAILING = STATES[:4]
RECENT_NIGHTS = 14  # for which a series is still called changed, improved or accepted
CHANCE_SAMPLES = 2.5  # rounding can tip a sample or two of a dataset either way


@dataclass
class Standing:
    series: Series
    changes: list[MetricChange]  # oldest first
    problem: Problem | None
    idle: bool  # its suite has stopped measuring it
    unjudged: Unjudged | None
    new_models: list[NewModel] = field(default_factory=list)  # the recent ones, oldest first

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
        if self.unjudged:
            return "unjudged"
        if any(change.state == "tolerated" for change in self.changes):
            return "tolerated"
        if self.new_models:
            return "changed"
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
        latest = {e.metric if isinstance(e, MetricChange) else "status": e for e in events}
        return [
            Acceptance(
                series=self.series.id,
                metric=metric,
                since=self.series.place(event.before if _flaps(event) else event.reached),
                until=self.series.place(-1),
                reason=reason,
                what=f"{self.series.title}: {event.sentence()}",
            )
            for metric, event in latest.items()
        ]

    def worth_measuring_again(self) -> bool:
        """Whether the latest night is a surprise, or tips a series into being reported."""
        series = self.series
        if not series["right"][-1]:
            return False
        for metric, relative in _tracks(series):
            values = _values(series, metric, relative)
            changes = [c for c in self.changes if (c.metric, c.relative) == (metric.name, relative)]
            since = changes[-1].first if changes else 0
            if changes and changes[-1].state == "open" and not series["confirmed"][since:].any():
                return True
            known = values > 0
            rule = _rule(series, metric)
            if known[-1] and is_surprise(values[known], int(known[:since].sum()), rule):
                return True
        return False


def load_standings(root: Path) -> list[Standing]:
    standings = judge(load_series(root), load_acceptances(root))
    name_slowed_layers(root, [c for s in standings for c in s.open if isinstance(c, MetricChange)])
    recent = new_models(root, [standing.series for standing in standings], RECENT_NIGHTS)
    for standing, events in zip(standings, recent, strict=True):
        standing.new_models = events
    return sorted(standings, key=Standing.rank)


def judge(found: Sequence[Series], accepted: Accepted) -> list[Standing]:
    nights: dict[tuple[str, str], datetime] = {}  # the latest of each suite
    for series in sorted(found, key=lambda series: series.place(-1)):
        nights[series.latest.suite, series.latest.suite_id] = series.place(-1)
    standings = []
    for series in found:
        suite = series.latest.suite, series.latest.suite_id
        idle = suite[0] not in ("", IMPORTED) and series.place(-1) < nights[suite]
        changes, problem = _changes(series, accepted), _problem(series, accepted)
        standings.append(Standing(series, changes, problem, idle, _unjudged(series)))
    return standings


def _flaps(event: Event) -> bool:
    return isinstance(event, MetricChange) and event.shift.kind == "flap"


def _unjudged(series: Series) -> Unjudged | None:
    """A throttled time can only be judged against the control. A first night needs no other."""
    latest, last = series.latest, len(series) - 1
    if not latest.throttled or latest.emulated or latest.imported or not latest.suite:
        return None
    ratios = _values(series, LATENCY, relative=True) > 0
    if ratios[-1] and (ratios[:-1].any() or not series["right"][:-1].any()):
        return None
    return Unjudged(series, last - 1, last, last, "open")


def _rule(series: Series, metric: Metric, after_acceptance: bool = False) -> Rule:
    rule = metric.rule(_thresholds(series), after_acceptance)
    if metric is ACCURACY and (size := series.latest.dataset_size):
        return replace(rule, least=max(rule.least, CHANCE_SAMPLES / size))
    return rule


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
        if acceptance.since == series.place(first):
            return Problem(series, before, first, first, "accepted", acceptance.reason)
    return Problem(series, before, first, first, "open")


def _tracks(series: Series) -> Iterator[tuple[Metric, bool]]:
    timed = not series.latest.emulated
    yield from ((metric, False) for metric in METRICS if timed or metric is not LATENCY)
    # The ratio to the control cancels the phone's own drift. A throttled night has only that.
    needed = series["throttled"].any() or any(mark.column in OURS for mark in series.marks)
    if timed and needed and series["control_ms"][-1] > 0:
        yield LATENCY, True


def _values(series: Series, metric: Metric, relative: bool) -> np.ndarray:
    in_steps = metric is ERROR and series.latest.rounds_to_codes
    values = np.maximum(series[metric.column], QUANTIZED_ERROR_FLOOR if in_steps else metric.floor)
    if metric is not LATENCY:
        return 1 / values if metric.inverted else values
    if not relative:
        return np.where(series["throttled"], np.nan, values)
    return np.where(
        series["control"] == series.latest.control, values / series["control_ms"], np.nan
    )


def _changes(series: Series, accepted: Accepted) -> list[MetricChange]:
    changes: list[MetricChange] = []
    for metric, relative in _tracks(series):
        found = _track(series, metric, relative, _accepted(series, metric.name, accepted))
        plain = [c for c in changes if c.metric == metric.name]
        changes += [c for c in found if not relative or _adds_to(plain, c)]
    for change in changes:
        # Until a series has shown its noise, a move that nothing explains may be normal for it.
        early = change.first < LATENCY.baseline and not change.suspects
        lenient = change.metric == "latency" and (early or not _thresholds(series).fail_on_phone)
        if change.state == "open" and lenient and change.cause == "phone":
            change.state = "tolerated"
    return sorted(changes, key=lambda change: change.first)


def _adds_to(plain: Sequence[MetricChange], change: MetricChange) -> bool:
    """Whether a change against the control tells more than the plain times do.

    Heat slows variants unequally, so a small one needs a suspect.
    """
    for other in plain:
        overlaps = other.before < change.reached and change.before < other.reached
        if overlaps and (other.state != "past" or change.state == "past"):
            return False
    if change.series["throttled"][change.first : change.reached + 1].any():
        return bool(change.suspects) or change.shift.ratio > LARGE
    return change.suspected(OURS)


def _track(
    series: Series, metric: Metric, relative: bool, accepted: list[Acceptance]
) -> Iterator[MetricChange]:
    """An acceptance closes the record up to its day, and starts a new one at the accepted level."""
    values, times = _values(series, metric, relative), series["place"]
    start, earlier = 0, None
    for acceptance in (*accepted, None):
        end = restart = len(series)
        if acceptance:
            restart = int(np.searchsorted(times, _time(acceptance.since)))
            end = int(np.searchsorted(times, _time(acceptance.until), "right"))
        points = start + np.flatnonzero(values[start:end] > 0)
        rule = _rule(series, metric, after_acceptance=start > 0)
        found = find_shifts(values[points], series["confirmed"][points], rule)
        shifts = [shift.at(points) for shift in found]
        rises = standing_rises(shifts, rule)
        edges = [start, *(shift.first for shift in shifts), end]
        for shift, ((left, _), (_, right)) in zip(shifts, pairwise(pairwise(edges)), strict=True):
            if shift.first <= restart:
                # An accepted flap goes on into the new record, and passes while it lasts.
                known = earlier and series.place(shift.first) <= earlier.until
                by = acceptance or (earlier if known and shift.kind == "flap" else None)
                state = "past" if shift not in rises else "accepted" if by else "open"
                yield MetricChange(
                    *(series, shift.before, shift.first, shift.reached, state),
                    note=by.reason if by else "",
                    metric=metric.name,
                    shift=shift,
                    stretch=range(left, right),
                    relative=relative,
                )
        start, earlier = max(start, restart), acceptance


def _time(moment: datetime) -> np.datetime64:
    return np.datetime64(round(moment.timestamp() * 1e6), "us")
