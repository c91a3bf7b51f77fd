"""The diagnosis of one model: is it wrong, where, how, and what cures it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from backend.errors import ToolError, UnsupportedError
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.accuracy import DEFAULT_BUDGET, Accuracy
from harness.accuracy.reference import SEVERITY
from harness.layers import patterns
from harness.layers.comparison import TensorComparison
from harness.layers.patterns import Pattern, name_pattern
from harness.layers.stages import Stage
from harness.measuring.budget import QUICK
from harness.session.output_check import OutputCheck
from harness.session.trial import Judge, Trial
from harness.support.progress import Line
from harness.workflows.diagnose.locating import Locator, Reading
from harness.workflows.diagnose.mixed import find_mixed_precision
from harness.workflows.diagnose.shrinking import Failure, shrink
from harness.workflows.diagnose.tester import Tester
from harness.workflows.diagnose.workarounds import Change, changed, find_workaround
from harness.workloads import Workload
from reports.analysis.statistics import MIN_ROUNDS, Ratio

TIMING = replace(QUICK, min_rounds=4)  # of a workaround. A quick model gets MIN_ROUNDS
TIMING_S = 2.0


@dataclass(frozen=True)
class Attempt:
    """One recipe's whole result."""

    recipe: Recipe
    trial: Trial
    check: OutputCheck

    @property
    def accuracy(self) -> Accuracy:
        assert self.check.worst
        return self.check.worst


@dataclass(frozen=True)
class Culprit:
    stage: Stage
    pattern: Pattern
    cause: Literal["driver", "precision"]
    comparison: TensorComparison | None
    note: str = ""
    bisected: bool = False  # then the readings, made with tensors exposed, do not show the fault


@dataclass
class Workaround:
    changes: list[Change]
    attempt: Attempt
    time: Ratio | None = None  # over the wrong variant's
    settings: dict[str, Any] = field(default_factory=dict)  # the profile lines that apply it
    profile: Path | None = None  # a file of them
    command: str = ""  # that measures it


@dataclass
class Diagnosis:
    """Filled in as the work goes, so that a phone which gives up loses nothing found."""

    workload: Workload
    attempts: list[Attempt] = field(default_factory=list)
    readings: Sequence[Reading] = ()
    culprit: Culprit | None = None
    searched: bool = False  # for a workaround, to the end
    workaround: Workaround | None = None
    failure: Failure | None = None
    reproducer: Path | None = None
    chart: Path | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def worst(self) -> Attempt:
        return max(self.attempts, key=lambda one: SEVERITY.index(one.accuracy.status))

    @property
    def masked(self) -> bool:
        """A layer is faulty, though the outputs stay within what their precision explains."""
        return self.status != self.worst.accuracy.status

    @property
    def status(self) -> str:
        faulty = self.culprit and self.culprit.cause == "driver"
        return "wrong" if faulty else self.worst.accuracy.status


class Investigation:
    def __init__(self, workload: Workload, tester: Tester, budget: float | None) -> None:
        self.found = Diagnosis(workload)
        self._workload, self._tester, self._budget = workload, tester, budget
        self._cpu = workload.cpu_graph
        self._tried: dict[Recipe, Attempt | None] = {}

    def check_variants(self, recipes: Sequence[Recipe]) -> None:
        """Up to the first wrong one."""
        refusals = []
        for recipe in recipes:
            self._tester.line.status(f"running {recipe.precision}")
            try:
                self.found.attempts.append(self._check(recipe, counting=True))
            except UnsupportedError as error:
                refusals.append(f"{recipe.precision} cannot run: {error}")
                self._tester.line.event(refusals[-1])
            else:
                if self.found.worst.accuracy.status == "wrong":
                    break
        if not self.found.attempts:
            raise ToolError(f"Nothing ran. {refusals[0]}.")
        self._tester.pace(self.found.worst.trial)

    def locate(self) -> None:
        worst = self.found.worst
        self._locator = locator = self._read_layers(worst.recipe)
        self.found.readings = locator.readings
        if worst.accuracy.status == "wrong":
            if reading := locator.first_wrong():
                self.found.culprit = self._blame(reading.stage, reading.stage, reading.own)
            elif locator.fault_stayed:
                self.found.culprit = self._blame_rounding("driver")
            elif sliced := locator.bisect():
                self.found.culprit = replace(self._blame(*sliced), bisected=True)
        elif reading := locator.first_faulty():
            self.found.culprit = self._blame(reading.stage, reading.stage, reading.own)
        elif worst.accuracy.status == "imprecise":
            self.found.culprit = self._blame_overflow() or self._blame_rounding("precision")

    def cure(self) -> None:
        found, recipe = self.found, self.found.worst.recipe
        culprit = found.culprit
        changes = None
        if culprit and culprit.cause == "precision" and recipe.half_storage:
            changes = find_mixed_precision(
                recipe,
                self._cpu,
                found.readings,
                self._works,
                lambda mixed: self._read_layers(mixed).readings,
            )
        if changes is None:
            stage = culprit.stage if culprit else None
            changes = find_workaround(recipe, stage, self._locator.stages, self._works)
        if changes and (check := self._try(changed(recipe, changes))):
            found.workaround = Workaround(changes, check)
            self._blame_what_is_cured(check.recipe.precise - recipe.precise)
        found.searched = True

    def _blame_what_is_cured(self, kept: frozenset[str]) -> None:
        """Where rounding shows is not where it arises, if keeping other layers precise cures it."""
        culprit = self.found.culprit
        if not culprit or culprit.pattern.name != patterns.ROUNDING:
            return
        cured = [r.stage for r in self.found.readings if not kept.isdisjoint(r.stage.names)]
        if cured and kept.isdisjoint(culprit.stage.names):
            detail = "no layer errs alone, and this is the first of those that need fp32"
            pattern = Pattern(patterns.ROUNDING, detail)
            self.found.culprit = replace(culprit, stage=cured[0], pattern=pattern)

    def reduce(self) -> None:
        worst, cpu, model = self.found.worst, self._cpu, self._workload.model
        if culprit := self.found.culprit:
            stages = self._locator.stages
            self.found.failure = shrink(cpu, stages, culprit.stage, worst.recipe, self._tester)
        if self.found.failure is None and not self.found.masked:
            whole = cpu.expect(
                cpu.cut([port.name for port in model.outputs], cpu.inputs), cpu.inputs
            )
            half = worst.recipe.half_storage
            plan, outputs = self._locator.plan, worst.trial.outputs
            self.found.failure = Failure(model, plan, cpu.inputs, whole, outputs, half)

    def time_workaround(self, workaround: Workaround) -> None:
        cured = workaround.attempt.recipe
        if cured.emulated or self.found.worst.recipe.emulated:
            return  # emulated times say nothing of speed
        self._tester.line.status("timing the workaround")
        plans = self._locator.plan, make_plan(self._workload.model, cured)
        session, latency_s = self._tester.session, workaround.attempt.trial.median_ms / 1000
        seconds = min(MIN_ROUNDS * max(latency_s, TIMING.turn_s), TIMING_S)
        trials = [Trial(session, plan, self._workload.inputs) for plan in plans]
        scheduler = session.scheduler(trials, Line(), replace(TIMING, seconds=seconds))
        scheduler.interleave()
        for error in scheduler.measurement.errors.values():
            raise error
        workaround.time = scheduler.measurement.ratio(0, 1)

    def _judge(self, recipe: Recipe) -> tuple[OutputCheck, Judge]:
        """Rounding past the budget is bad too, except in the search for a fault of the driver."""
        check = OutputCheck.of(self._workload.reference, recipe, self._budget)
        strict = self.found.culprit is not None and self.found.culprit.cause == "precision"
        return check, partial(check.see, tolerated="ok" if strict else "imprecise")

    def _check(self, recipe: Recipe, counting: bool = False) -> Attempt:
        plan, (check, is_bad) = make_plan(self._workload.model, recipe), self._judge(recipe)
        trial = self._tester.run(plan, self._workload.inputs, is_bad, counting)
        return Attempt(recipe, trial, check)

    def _try(self, recipe: Recipe) -> Attempt | None:
        if recipe not in self._tried:
            self._tester.line.status(f"looking for a workaround, try {len(self._tried) + 1}")
            try:
                masked = self.found.masked and self._read_layers(recipe).first_faulty()
                self._tried[recipe] = None if masked else self._check(recipe)
            except (UnsupportedError, ToolError):
                self._tester.session.runner.get()  # raises if the device itself has given up
                self._tried[recipe] = None
        return self._tried[recipe]

    def _works(self, recipe: Recipe) -> bool:
        check = self._try(recipe)
        return check is not None and check.trial.wrong is None

    def _read_layers(self, recipe: Recipe) -> Locator:
        self._tester.line.status("reading every layer")
        locator = Locator(self._workload.model, self._cpu, recipe, self._tester)
        locator.read_layers(self._judge(recipe)[1])
        return locator

    def _blame(self, stage: Stage, victim: Stage, comparison: TensorComparison) -> Culprit:
        variant, trial = self.found.worst.recipe, self.found.worst.trial
        in_half = variant.half_storage and variant.precise.isdisjoint(stage.names)
        pattern = name_pattern(comparison, in_half and victim.may_overflow)
        notes = []
        if victim != stage:
            notes.append(f"It spoils '{victim.output}', which an earlier layer made.")
        if not stage.nodes:
            notes.append(f"The input '{stage.output}' is already wrong where this layer reads it.")
            readers = (s for s in self._locator.stages if s.nodes and stage.output in s.sources)
            stage = next(readers, stage)
        if pattern.name == patterns.OVERFLOW:
            notes.append(f"On the CPU it reaches {victim.peak:.3g}.")
        elif trial.right and trial.wrong:
            often = f"wrong in {trial.wrong_runs} of {len(trial.wall_ms)} runs"
            pattern = Pattern(patterns.UNSTEADY, f"{often}, and then {pattern.detail}")
        elif len(self.found.worst.check.seen) > 1 and pattern.name == patterns.UNSTRUCTURED:
            pattern = Pattern(patterns.UNSTEADY, "wrong in every run, but not in the same way")
        return Culprit(
            stage,
            pattern,
            "precision" if pattern.name == patterns.OVERFLOW else "driver",
            comparison,
            " ".join(notes),
        )

    def _blame_overflow(self) -> Culprit | None:
        """A GPU that saturates, or a later clip, can keep an overflow from ruining the outputs."""
        suspects = (r for r in self.found.readings if r.stage.may_overflow and r.own.ratio > 1)
        blamed = (self._blame(r.stage, r.stage, r.own) for r in suspects)
        return next((culprit for culprit in blamed if culprit.cause == "precision"), None)

    def _blame_rounding(self, cause: Literal["driver", "precision"]) -> Culprit | None:
        """No layer is wrong alone. Name the one at which the error passes the budget for good."""
        readings = [reading for reading in self.found.readings if reading.stage.nodes]
        if not readings:
            return None
        limit = min(self._budget or DEFAULT_BUDGET, readings[-1].total_error / 2)
        within = [n for n, reading in enumerate(readings[:-1]) if reading.total_error <= limit]
        reading = readings[within[-1] + 1 if within else 0]
        detail = f"no layer errs alone, but from here on the error stays above {limit:.1e}"
        return Culprit(reading.stage, Pattern(patterns.ROUNDING, detail), cause, None)
