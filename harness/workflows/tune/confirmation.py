"""The winners against the default on the whole model, since per-layer timestamps can mislead."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from backend.errors import ToolError, UnsupportedError
from harness.measuring.budget import Budget
from harness.measuring.subject import Measurement
from harness.session.session import Session
from harness.subjects.plan_subject import PlanSubject
from harness.support.progress import Line
from harness.tunings.files import Picks
from harness.workflows.tune.search import RejectedError, Search
from harness.workloads import Workload
from reports.analysis.statistics import Ratio


@dataclass
class Contender:
    """One plan in the race."""

    search: Search
    picks: Picks
    proven: bool = False  # an earlier search confirmed it
    fault: tuple[str, str] | None = None  # a status and its reason
    measurement: Measurement = field(default_factory=Measurement)
    index: int = 0  # in it

    @property
    def median_ms(self) -> float:
        return float(np.median(self.measurement.by_round(self.index)[0]))

    def over(self, other: "Contender", best_of: int = 1) -> Ratio:
        return self.measurement.ratio(other.index, self.index, best_of)


def race_seconds(searches: Sequence[Search], budget: Budget) -> float:
    """About how long the race of their defaults and winners will take."""
    seconds = 0.0
    for search in searches:
        run_s = search.default_ms / 1000
        timed_s = max(budget.seconds, budget.min_rounds * run_s)
        seconds += 2 * (timed_s + budget.processes * (search.load_s + run_s + budget.max_warmup_s))
    return seconds


def race(entries: Sequence[Contender], session: Session, workload: Workload, line: Line) -> None:
    """Gives each entry its times, or a fault. Every output and layer is checked on the way."""
    running = []
    for entry in entries:
        try:
            search = entry.search
            plan = search.plan(entry.picks) if entry.picks else search.default
            running.append((entry, PlanSubject(session, plan, workload, search.new_check())))
        except UnsupportedError as error:
            entry.fault = "unsupported", str(error)
    session.runner.close()  # the search's plans go with it
    scheduler = session.scheduler([subject for _, subject in running], line)
    with closing(session.runner):
        scheduler.interleave()
        for index, (entry, subject) in enumerate(running):
            entry.measurement, entry.index = scheduler.measurement, index
            try:
                if index in scheduler.measurement.errors:
                    raise scheduler.measurement.errors[index]
                subject.check_layers()
                assert subject.check
                entry.search.judge(subject.check.columns() | subject.columns())
            except RejectedError as error:
                entry.fault = error.args
            except (ToolError, UnsupportedError) as error:
                entry.fault = "failed", str(error)


def best_of(default: Contender, contenders: Sequence[Contender]) -> Contender:
    """The default, unless a contender is right and faster beyond doubt.

    One that was proven before need only be ahead, or a noisy minute would throw it away.
    """

    def qualifies(entry: Contender) -> bool:
        ratio = entry.over(default, len(contenders))
        return ratio.ratio < 1 if entry.proven else ratio.verdict == "faster"

    faster = [entry for entry in contenders if not entry.fault and qualifies(entry)]
    return min(faster, key=lambda entry: entry.over(default).ratio, default=default)
