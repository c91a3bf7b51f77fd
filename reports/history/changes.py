"""A change in a series, and what is known of its cause."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backend.user_files import MIB
from reports.analysis import wording
from reports.history.detection import Shift
from reports.history.series import OURS, PHONES, Mark, Series
from reports.history.thresholds import ACCURACY

# The control is compared over at most this many nights on each side of a change.
CONTROL_NIGHTS = 10
# The share of a change that the control must show to have moved, and to explain all of it.
CONTROL_MOVED, CONTROL_EXPLAINS = 0.35, 0.7
WAYS = {
    "step": ("fell", "rose"),
    "drift": ("drifted down", "drifted up"),
    "flap": ("flaps down and back", "flaps up and back"),
}
CAUSES = {
    "us": "We changed",
    "phone": "The phone changed",
    "both": "Both we and the phone changed",
    "unknown": "",
}


@dataclass
class Event(ABC):
    """Something that happened to a series after point `before`, and by point `reached`."""

    series: Series
    before: int  # -1 if it was so from the start
    first: int
    reached: int
    state: str  # "open" fails a night. The others are "accepted", "tolerated" and "past"
    note: str = ""  # why it was accepted

    @property
    def commits(self) -> str:
        """As `git log` takes it. One commit if it did not change, and empty if it is unknown."""
        commits = self.series["commit"]
        old, new = commits[max(self.before, 0)], commits[self.reached]
        return new if old == new or not old else f"{old}..{new}" if new else ""

    @cached_property
    def suspects(self) -> list[Mark]:
        marks = [mark for mark in self.series.marks if self.before < mark.point <= self.reached]
        return list({mark.column: mark for mark in marks}.values())

    def suspected(self, columns: Collection[str]) -> bool:
        return any(mark.column in columns for mark in self.suspects)

    def circumstances(self) -> list[str]:
        said = []
        if self.suspects:
            said.append(f"Suspects: {', '.join(map(mark_text, self.suspects))}.")
        if commits := "..".join(commit[:12] for commit in self.commits.split("..")):
            said.append(f"Commits: {commits}." if ".." in commits else f"Commit: {commits}.")
        if self.state == "accepted":
            said.append(f"Accepted: {self.note}" if self.note else "Accepted.")
        return said

    def as_json(self) -> dict[str, Any]:
        latest = self.series.latest
        return {
            "series": self.series.id,
            "model": latest.model,
            "device": latest.device,
            "precision": latest.precision,
            "variant": self.series.variant,
            "labels": self.series.labels,
            "started": self.series.started(self.first).isoformat(),
            "state": self.state,
            "commits": self.commits,
            "suspects": [(OURS | PHONES)[mark.column] for mark in self.suspects],
            "sentence": self.sentence(),
        }

    @abstractmethod
    def sentence(self) -> str: ...

    def _date(self) -> str:
        return f"{self.series.started(self.first):%Y-%m-%d}"


@dataclass
class Problem(Event):
    """The latest result is wrong or missing."""

    @property
    def status(self) -> str:
        return self.series.latest.status

    def sentence(self) -> str:
        what = "has no result" if self.status == "failed" else wording.STATUS[self.status]
        reason = self.series.reason.rstrip(".")
        lead = f"It {what}, since {self._date()}" + (f": {reason}." if reason else ".")
        return " ".join([lead, *self.circumstances()])

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "status": self.status}


@dataclass
class Unjudged(Event):
    """The latest time cannot be compared with any other."""

    def sentence(self) -> str:
        lack = (
            "its control has no earlier night"
            if self.series.latest.control_ms
            else "no control ran"
        )
        return (
            f"Its time on {self._date()} could not be judged: the phone was throttled, and {lack}. "
            "Let the phone cool, or raise budget.max_wait."
        )

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "status": "unjudged"}


@dataclass
class NewModel(Event):
    """The model file changed, and its outputs with it."""

    moved: float | None = None  # as a share of their size
    unknown: str = ""  # or why there is no such figure

    @property
    def brief(self) -> str:
        return "model file" if self.moved is None else f"outputs moved {100 * self.moved:.3g}%"

    def sentence(self) -> str:
        lead = f"The model file changed on {self._date()}, and"
        said = f"its {self.brief} of their size" if self.moved else self.unknown
        return " ".join([f"{lead} {said}.", *self.circumstances()])

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "outputs_moved": self.moved}


@dataclass(kw_only=True)
class MetricChange(Event):
    """A step, drift or flap in one metric."""

    metric: str
    shift: Shift
    stretch: range  # the points from the change before this one to the next
    relative: bool = False  # it shows only in the ratio to the control
    layer: str = ""  # the one that slowed most, in words
    new_layers: str = ""  # those that a new model file brought, in words

    @property
    def shown(self) -> Shift:
        """In the metric's own terms. In `shift`, a rise is always for the worse."""
        s = self.shift
        if self.metric != ACCURACY.name:
            return s
        return replace(s, old=1 / s.old, new=1 / s.new, low=1 / s.high, high=1 / s.low)

    @property
    def brief(self) -> str:
        return f"{self.metric}{' flaps' * (self.shift.kind == 'flap')} {self.shown.ratio - 1:+.1%}"

    @cached_property
    def control_ratio(self) -> float | None:
        """How the pinned plan's time changed over the same nights."""
        if self.metric != "latency":
            return None
        pins, times = self.series["control"], self.series["control_ms"]
        counts = (pins == pins[self.reached]) & (self.relative | ~self.series["throttled"])
        times = np.where(counts, times, np.nan)
        sides = (
            times[self.stretch.start : self.before + 1],
            times[self.reached : self.stretch.stop],
        )
        if self.shift.kind == "flap" and not self.relative:
            slow = self.series["median_ms"] > math.sqrt(self.shift.old * self.shift.new)
            since = np.arange(len(times)) >= self.before
            sides = times[since & ~slow], times[since & slow]
        old, new = (side[side > 0] for side in sides)
        if not (len(old) and len(new)):
            return None
        return float(np.median(new[:CONTROL_NIGHTS]) / np.median(old[-CONTROL_NIGHTS:]))

    @cached_property
    def cause(self) -> str:
        ours, phones = self.suspected(OURS), self.suspected(PHONES)
        if self.relative:
            return "us" if ours else "unknown"
        if self.control_ratio is None:
            return "unknown" if ours == phones else "us" if ours else "phone"
        share = math.log(self.control_ratio) / math.log(self.shift.ratio)
        if share >= CONTROL_MOVED:
            return "both" if ours and share < CONTROL_EXPLAINS else "phone"
        # A new driver can slow one variant and spare the control, which is another.
        return "unknown" if phones and not ours else "us"

    def sentence(self) -> str:
        shift = self.shown
        way = WAYS[shift.kind]
        size = _percent(shift.ratio)
        if shift.high / shift.low > 1.001:  # error and memory mostly repeat exactly
            size += f" ({_percent(shift.low)} to {_percent(shift.high)})"
        when = f"{'on' if shift.kind == 'step' else 'from'} {self._date()}"
        lead = f"{self.metric.capitalize()} {way[shift.ratio > 1]} {when}: {size}"
        if self.relative:
            said = [f"{lead} against the control."]
        else:
            old, new = (amount(self.metric, value) for value in (shift.old, shift.new))
            said = [f"{lead}, from {old} to {new}."]
        if self.control_ratio is not None:
            control = f"the pinned control moved {_percent(self.control_ratio)}."
            said.append(f"{CAUSES[self.cause] or 'The cause is unclear'}: {control}")
        if self.new_layers:
            said.append(f"New or resized layers: {self.new_layers}.")
        if self.layer:
            said.append(f"The layer that slowed most is {self.layer}.")
        return " ".join([*said, *self.circumstances()])

    def as_json(self) -> dict[str, Any]:
        return {
            **super().as_json(),
            "metric": self.metric,
            "kind": self.shift.kind,
            "ratio": self.shown.ratio,
            "low": self.shown.low,
            "high": self.shown.high,
            "relative": self.relative,
            "cause": self.cause,
            "control_ratio": self.control_ratio,
            "layer": self.layer,
            "new_layers": self.new_layers,
        }


def amount(metric: str, value: float) -> str:
    if metric == "error":
        return wording.error(value)
    if metric == ACCURACY.name:
        return f"{value:.2%}"
    if metric == "memory":
        return f"{wording.figure(value / MIB)} MiB"
    return f"{wording.figure(value)} ms"


def mark_text(mark: Mark) -> str:
    keep = 8 if mark.column.endswith("_hash") else None
    old, new = (text[:keep] or "none" for text in (mark.old, mark.new))
    return f"{(OURS | PHONES)[mark.column]} ({old} to {new})"


def _percent(ratio: float) -> str:
    return f"{100 * (ratio - 1):+,.1f}%"
