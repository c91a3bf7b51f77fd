"""The search for one variant. Each load tries one candidate for every layer at once.

The candidates run inside the whole model: they meet the caches that they will meet in use, and
one check of its outputs vouches for them all.
"""

import time
from dataclasses import replace

import numpy as np

from backend.cache import cache_dir
from backend.errors import ToolError, UnsupportedError
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from backend.runner.client import Loaded, Runner
from harness.accuracy.reference import SEVERITY
from harness.session.output_check import OutputCheck
from harness.subjects.cases import Setup
from harness.support.progress import Line
from harness.tunings.files import Picks, read_record, write_record
from harness.tunings.space import space_for
from harness.workflows.tune.journal import FINALISTS, Journal
from harness.workflows.tune.layer_timing import LayerTimer
from harness.workloads import Workload

# Checked runs of each plan: at least the first number, and the second if they fit in the time.
LEAST_RUNS, MOST_RUNS, RUNS_S = 3, 32, 0.3
# Of the time for a search, at most this share is kept back for timing the leaders again.
FINAL_SHARE = 0.3


class RejectedError(Exception):
    """A plan that must not be used. Its arguments are a result's status and reason."""


class Search:
    def __init__(
        self, setup: Setup, workload: Workload, variant: Recipe, line: Line, fresh: bool
    ) -> None:
        """Checks and times the default. If that is not right, no candidate can be judged."""
        self.variant, self.line = variant, line
        self._setup, self._workload = setup, workload
        self.default = make_plan(workload.model, variant)
        self.space = space_for(setup, workload.model, variant)
        self.labels = self.space.labels
        self._path = cache_dir() / "tuning" / f"{self.space.key.id}.json"
        self.journal = Journal()
        if self._path.exists() and not fresh:
            self.journal = read_record(self._path, Journal, "Start again with --fresh.")
        self.loads, self._stepped = 0, False
        self._status = "imprecise"  # the worst that a plan may be: after the default, its own
        line.status("checking the default")
        loaded = self._load(self.default)
        try:
            self.default_ms, self._status = self._check(loaded)
        finally:
            loaded.unload()
        self.load_s = loaded.load_ms / 1000
        self._timer = LayerTimer(self.default_ms, setup.gpu.timestamp_bits > 0)
        self._baseline: tuple[Runner, Plan, Loaded] | None = None

    def plan(self, picks: Picks) -> Plan:
        """Tiles decide how weights are laid out, and a file for each plan would fill the disk."""
        recipe = replace(self.variant, choices=self.space.choices(picks), inline_weights=True)
        return make_plan(self._workload.model, recipe)

    def new_check(self) -> OutputCheck:
        variant = self.variant
        return OutputCheck(self._workload.reference, variant.precision, None, variant.precise)

    def judge(self, check: OutputCheck) -> None:
        """A candidate may not buy its speed with an error that the default does not have."""
        assert check.worst
        if SEVERITY.index(check.worst.status) > SEVERITY.index(self._status):
            raise RejectedError(check.worst.status, check.columns()["reason"])

    def try_first(self, picks: Picks) -> None:
        """What won in one precision or storage often wins in the next."""
        for layer, (default, *others) in self.labels.items():
            others.sort(key=lambda label: label != picks.get(layer))
            self.labels[layer] = [default, *others]

    def run(self, deadline: float) -> None:
        """Until the deadline, or until no candidate is left. A new search takes at least a step."""
        most_s, kept_s = FINAL_SHARE * max(deadline - time.monotonic(), 0), 0.0
        while not self._stepped or time.monotonic() + kept_s < deadline:
            if not (batch := self.journal.explore(self.labels)):
                break
            kept_s = min((FINALISTS + 1) * self._step(batch), most_s)
        while time.monotonic() < deadline and not self.journal.halves:
            if not (batch := self.journal.retime(self.labels)):
                break
            self._step(batch)
        if self._baseline:
            self._baseline[2].unload()
            self._baseline = None

    def reject(self, batch: Picks, status: str, reason: str) -> None:
        self.journal.record_fault(batch, status, reason)
        write_record(self._path, self.journal)
        if len(batch) == 1 and status != "unsupported":
            ((layer, choice),) = batch.items()
            self.line.event(f"rejected as {status}: {choice}, for {layer}")

    @property
    def untried(self) -> int:
        offered = sum(len(labels) - 1 for labels in self.labels.values())
        return offered - self.journal.tried(self.labels)

    def _step(self, batch: Picks) -> float:
        """Tries the batch, saves what came of it, and returns the seconds that it took."""
        start, self._stepped = time.monotonic(), True
        self.line.status(f"trying {len(batch)} layers; {self.untried} candidates to go")
        self._loaded_default()
        try:
            self.journal.record_times(batch, self._try(batch))
            write_record(self._path, self.journal)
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
        plan = self._timer.chained(self.plan(batch))
        loaded = self._load(plan)
        try:
            self._check(loaded)
            return self._timer.ratios(self._loaded_default(), (plan, loaded), list(batch))
        finally:
            loaded.unload()

    def _check(self, loaded: Loaded) -> tuple[float, str]:
        """The latency and the status. RejectedError unless every run is right."""
        check, wall_ms = self.new_check(), []
        for count, seconds in ((LEAST_RUNS - 1, None), (MOST_RUNS - LEAST_RUNS + 1, RUNS_S)):
            samples = loaded.run(count, seconds=seconds)
            wall_ms += samples.wall_ms.tolist()
            for outputs in samples.outputs:
                check.see(outputs)
            self.judge(check)
        return float(np.median(wall_ms)), check.columns()["status"]

    def _loaded_default(self) -> tuple[Plan, Loaded]:
        runner = self._setup.runner.get()
        if self._baseline is None or self._baseline[0] is not runner:
            plan = self._timer.chained(self.default)
            loaded = self._load(plan)
            loaded.run(1)
            self._baseline = runner, plan, loaded
        return self._baseline[1:]

    def _load(self, plan: Plan) -> Loaded:
        self.loads += 1
        return self._setup.runner.get().load(plan, self._workload.inputs)
