"""The search for one variant. Each load tries one candidate for every layer at once.

The candidates run inside the whole model: they meet the caches that they will meet in use, and
one check of its outputs vouches for them all.
"""

import time
from contextlib import ExitStack
from dataclasses import replace

from backend.cache import cache_dir
from backend.errors import ToolError, UnsupportedError
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.session.output_check import Columns, OutputCheck
from harness.session.session import Session
from harness.session.trial import Judge, Repeats, Trial
from harness.support.progress import Line
from harness.tunings.files import Picks, read_record, write_record
from harness.tunings.space import space_for
from harness.workflows.tune.layer_timing import LayerTimer
from harness.workflows.tune.search_log import FINALISTS, SearchLog
from harness.workloads import Workload

CHECKED_RUNS = Repeats(32, seconds=0.3, least=3)
# Of the time for a search, at most this share is kept back for timing the leaders again.
FINAL_SHARE = 0.3


class RejectedError(Exception):
    """A plan that must not be used. Its arguments are a result's status and reason."""


class Search:
    def __init__(
        self, session: Session, workload: Workload, variant: Recipe, line: Line, fresh: bool
    ) -> None:
        """Checks and times the default. If that is not right, no candidate can be judged."""
        self.variant, self.line = variant, line
        self._session, self._workload = session, workload
        self.default = make_plan(workload.model, variant)
        self.space = space_for(session, workload.model, variant)
        self.labels = self.space.labels
        self._path = cache_dir() / "tuning" / f"{self.space.key.id}.json"
        self.log = SearchLog()
        if self._path.exists() and not fresh:
            self.log = read_record(self._path, SearchLog, "Start again with --fresh.")
        self.loads, self._stepped = 0, False
        self._status = "imprecise"  # the worst that a plan may be: after the default, its own
        line.status("checking the default")
        self._status, trial = self._check(self.default)
        trial.unload()
        self.default_ms, self.load_s = trial.median_ms, trial.startup["load_ms"] / 1000
        self._timer = LayerTimer(self.default_ms, session.gpu.timestamp_bits > 0)
        self._baseline: Trial | None = None

    def plan(self, picks: Picks) -> Plan:
        """Tiles decide how weights are laid out, and a file for each plan would fill the disk."""
        recipe = replace(self.variant, choices=self.space.choices(picks), inline_weights=True)
        return make_plan(self._workload.model, recipe)

    def new_check(self) -> OutputCheck:
        return OutputCheck.of(self._workload.reference, self.variant)

    def judge(self, row: Columns) -> None:
        """A candidate may not buy its speed with an error that the default does not have."""
        if row["status"] == "wrong" or (row["status"], self._status) == ("imprecise", "ok"):
            raise RejectedError(row["status"], row["reason"])

    def try_first(self, picks: Picks) -> None:
        """What won in one precision or storage often wins in the next."""
        for layer, (default, *others) in self.labels.items():
            others.sort(key=lambda label: label != picks.get(layer))
            self.labels[layer] = [default, *others]

    def run(self, deadline: float) -> None:
        """Until the deadline, or until no candidate is left. A new search takes at least a step."""
        most_s, kept_s = FINAL_SHARE * max(deadline - time.monotonic(), 0), 0.0
        while not self._stepped or time.monotonic() + kept_s < deadline:
            if not (batch := self.log.explore(self.labels)):
                break
            kept_s = min((FINALISTS + 1) * self._step(batch), most_s)
        while time.monotonic() < deadline and not self.log.halves:
            if not (batch := self.log.retime(self.labels)):
                break
            self._step(batch)
        if self._baseline:
            self._baseline.unload()
            self._baseline = None

    def reject(self, batch: Picks, status: str, reason: str) -> None:
        self.log.record_fault(batch, status, reason)
        write_record(self._path, self.log)
        if len(batch) == 1 and status != "unsupported":
            ((layer, choice),) = batch.items()
            self.line.event(f"rejected as {status}: {choice}, for {layer}")

    @property
    def untried(self) -> int:
        offered = sum(len(labels) - 1 for labels in self.labels.values())
        return offered - self.log.tried(self.labels)

    def _step(self, batch: Picks) -> float:
        """Tries the batch, saves what came of it, and returns the seconds that it took."""
        start, self._stepped = time.monotonic(), True
        self.line.status(f"trying {len(batch)} layers; {self.untried} candidates to go")
        self._loaded_default()
        try:
            self.log.record_times(batch, self._try(batch))
            write_record(self._path, self.log)
        except RejectedError as error:
            self.reject(batch, *error.args)
        except UnsupportedError as error:
            self.reject(batch, "unsupported", str(error))
        except ToolError as error:
            # Even if the device is gone: a batch that reboots a phone must not be tried for ever.
            self.reject(batch, "failed", str(error))
            self._loaded_default()  # raises if the fault was not the batch's alone
        return time.monotonic() - start

    def _try(self, batch: Picks) -> dict[str, float]:
        """Each layer's time over its default's."""
        _, trial = self._check(self._timer.chained(self.plan(batch)))
        try:
            return self._timer.ratios(self._loaded_default(), trial, list(batch))
        finally:
            trial.unload()

    def _check(self, plan: Plan) -> tuple[str, Trial]:
        """Its status, and the plan left loaded. RejectedError unless every run is right."""
        check = self.new_check()
        trial = self._trial(plan, check.see)
        with ExitStack() as on_failure:
            on_failure.enter_context(trial)
            trial.repeat(CHECKED_RUNS)
            self.judge(row := check.columns())
            on_failure.pop_all()
        return row["status"], trial

    def _loaded_default(self) -> Trial:
        if not (self._baseline and self._baseline.loaded):
            self._baseline = self._trial(self._timer.chained(self.default))
            self._baseline.load()
        return self._baseline

    def _trial(self, plan: Plan, is_wrong: Judge | None = None) -> Trial:
        self.loads += 1
        return Trial(self._session, plan, self._workload.inputs, is_wrong)
