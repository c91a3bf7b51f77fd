"""The winners against the default on the whole model, since per-layer timestamps can mislead."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from backend.errors import UnsupportedError
from harness.measuring.budget import Budget
from harness.measuring.clock import Clock
from harness.measuring.scheduler import Scheduler
from harness.subjects.cases import Setup
from harness.subjects.plan_subject import PlanSubject
from harness.support.progress import Line
from harness.tunings.files import Picks
from harness.workflows.run.device_run import readiness_for
from harness.workflows.tune.search import RejectedError, Search
from harness.workloads import Workload
from reports.analysis.statistics import Ratio, paired_ratio


@dataclass
class Entry:
    """One plan in the race."""

    search: Search
    picks: Picks
    proven: bool = False  # an earlier search confirmed it
    fault: tuple[str, str] | None = None  # a status and its reason
    # By round:
    times_ms: list[float] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    processes: list[int] = field(default_factory=list)

    @property
    def median_ms(self) -> float:
        return float(np.median(self.times_ms))

    def over(self, other: "Entry", best_of: int = 1) -> Ratio:
        return paired_ratio(
            other.times_ms, self.times_ms, other.places, self.places, self.processes, best_of
        )


def race_seconds(searches: Sequence[Search], budget: Budget) -> float:
    """About how long the race of their defaults and winners will take."""
    seconds = 0.0
    for search in searches:
        run_s = search.default_ms / 1000
        timed_s = max(budget.seconds, budget.min_rounds * run_s)
        seconds += 2 * (timed_s + budget.processes * (search.load_s + run_s + budget.max_warmup_s))
    return seconds


def race(entries: Sequence[Entry], setup: Setup, workload: Workload, line: Line) -> None:
    """Gives each entry its times, or a fault. Every output is checked again on the way."""
    running = []
    for entry in entries:
        try:
            search = entry.search
            plan = search.plan(entry.picks) if entry.picks else search.default
            running.append((entry, PlanSubject(plan, workload, search.new_check(), setup.runner)))
        except UnsupportedError as error:
            entry.fault = "unsupported", str(error)
    setup.runner.close()  # the search's plans go with it
    clock, subjects = Clock(), [subject for _, subject in running]
    readiness = readiness_for(setup.device, setup.options, clock, line)
    scheduler = Scheduler(subjects, setup.options.budget, clock, line, readiness)
    try:
        scheduler.interleave()
    finally:
        setup.runner.close()
    for taken in scheduler.measurement.rounds:
        for place, turn in enumerate(() if taken.redone else taken.turns):
            entry = running[turn.subject][0]
            entry.times_ms.append(float(np.median(turn.wall_ms)))
            entry.places.append(place)
            entry.processes.append(taken.process)
    for index, (entry, subject) in enumerate(running):
        if index in scheduler.measurement.errors:
            entry.fault = "failed", str(scheduler.measurement.errors[index])
            continue
        try:
            assert subject.check
            entry.search.judge(subject.check)
        except RejectedError as error:
            entry.fault = error.args


def best_of(default: Entry, contenders: Sequence[Entry]) -> Entry:
    """The default, unless a contender is right and faster beyond doubt.

    One that was proven before need only be ahead, or a noisy minute would throw it away.
    """

    def qualifies(entry: Entry) -> bool:
        ratio = entry.over(default, len(contenders))
        return ratio.ratio < 1 if entry.proven else ratio.verdict == "faster"

    faster = [entry for entry in contenders if not entry.fault and qualifies(entry)]
    return min(faster, key=lambda entry: entry.over(default).ratio, default=default)
