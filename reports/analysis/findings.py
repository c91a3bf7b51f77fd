"""What a run found: the comparisons worth making in each group, and the answer in words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import attrgetter

from reports.analysis import conditions, own_code, task, timestamps, wording
from reports.analysis.cases import NOT_RUN, StoredGroup, groups, is_right, labels
from reports.analysis.comparison import Comparison, compare_cases
from reports.analysis.layers import LayerTimes
from reports.analysis.selection import alike
from reports.store import Run
from reports.store.schema import ResultRow

# A sentence that names more variants than this is no longer read.
MOST_NAMED = 3


@dataclass
class Findings:
    group: StoredGroup

    @cached_property
    def timed(self) -> list[ResultRow]:
        """The cases whose times mean something: right, and not emulated."""
        return [
            case
            for case in self.group.cases
            if is_right(case) and not case.emulated and case.median_ms is not None
        ]

    @cached_property
    def against_baseline(self) -> list[Comparison]:
        """Every other case against the first whose time means something."""
        if not self.timed:
            return []
        baseline = self.timed[0]
        others = [case for case in self.group.cases if case is not baseline]
        return [compare_cases(self.group, baseline, case) for case in others]

    @cached_property
    def mediump(self) -> list[Comparison]:
        """Each mediump case against the highp case that is otherwise the same."""
        return [
            compare_cases(self.group, a, b)
            for a, b in product(self.group.cases, repeat=2)
            if (a.precision, b.precision) == ("highp", "mediump") and alike(a, b, {"precision"})
        ]

    @cached_property
    def int8(self) -> list[Comparison]:
        """Each int8 case against the fastest float case that is otherwise the same."""
        found, floats = [], [case for case in self.timed if case.precision != "int8"]
        for case in (case for case in self.group.cases if case.precision == "int8"):
            if rivals := [one for one in floats if alike(one, case, {"precision"})]:
                rival = min(rivals, key=lambda one: one.median_ms or 0)
                found.append(compare_cases(self.group, rival, case, best_of=len(rivals)))
        return found

    @cached_property
    def own(self) -> list[Comparison]:
        """A user's shaders and runtimes, each against what it stands in for."""
        return own_code.comparisons(self.group)

    @cached_property
    def fastest(self) -> Comparison | None:
        """The case that does best against the baseline, allowing for its having been picked."""
        ratios = [(c.times.ratio, c) for c in self.against_baseline if c.times and not c.emulated]
        if not ratios:
            return None
        _, best = min(ratios, key=lambda pair: pair[0])
        return compare_cases(self.group, best.case_a, best.case_b, best_of=len(ratios))

    @cached_property
    def main(self) -> Comparison | None:
        """The comparison to lead with. Of several like pairs it is the first, not the best."""
        if leading := self.own or [c for c in self.int8 if c.times] or self.int8:
            return leading[0]
        measured = [c for c in self.mediump if c.times]
        emulated = [c for c in self.against_baseline if c.times and c.emulated]
        return next(iter(measured or self.mediump), self.fastest or next(iter(emulated), None))

    @cached_property
    def speedups(self) -> list[Comparison]:
        """The comparisons that may be shown as a change of speed."""
        every = self.own + self.mediump + self.against_baseline + self.int8
        pairs = {(c.case_a.case, c.case_b.case): c for c in every}
        return [c for c in pairs.values() if c.times and not c.emulated]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for case in self.group.cases for label in labels(case)))

    @property
    def mediump_as_highp(self) -> bool | None:
        """Whether each mediump case errs exactly as its highp does. None without such a pair."""
        measures = attrgetter("max_rel_error", "snr_db", "top1_agreement", "non_finite", "flips")
        same = [
            measures(c.case_a) == measures(c.case_b)
            for c in self.mediump
            if not c.emulated and {c.case_a.status, c.case_b.status}.isdisjoint(NOT_RUN)
        ]
        return all(same) if same else None

    @property
    def driver(self) -> str:
        return wording.driver(self.group.first, self.mediump_as_highp)

    @property
    def driver_note(self) -> str:
        """The same, where it bears on the variants that were run."""
        relaxed = any(case.precision in ("mediump", "lowp") for case in self.group.cases)
        return self.driver if relaxed or self.group.first.highp_demoted else ""

    def layer_times(self) -> LayerTimes | None:
        """The layers behind a difference that was found, or else those of the first timed case.

        Between variants that cannot be told apart, those that moved most would be the noisiest.
        """
        profiled = set(self.group.layers.dropna(subset="gpu_ms")["case"])
        for pair in filter(None, (self.main, self.fastest)):
            both = {pair.case_a.case, pair.case_b.case}
            if pair.verdict in ("faster", "slower") and both <= profiled:
                return LayerTimes(self.group, pair.case_b, pair.case_a)
        first = next((case for case in self.timed if case.case in profiled), None)
        return LayerTimes(self.group, first, None) if first else None

    def answer(self) -> str:
        """One sentence."""
        right = [case for case in self.group.cases if is_right(case)]
        if not right:
            ran = any(case.status == "wrong" for case in self.group.cases)
            return "No variant gave a right answer." if ran else "No variant ran."
        if endurance := conditions.sustained(self.group):
            return endurance[0]
        if self.main:
            return self.main.sentence()
        case = right[0]
        time = "" if case.emulated else f"takes {wording.figure(case.median_ms)} ms and "
        accuracy = wording.accuracy(case) + wording.over_budget(case)
        if case.status == "unchecked" and time:
            accuracy = f"its accuracy is {wording.NOT_CHECKED}"
        return f"{self.group.name(case)} {time}{accuracy}."

    def problems(self) -> list[str]:
        """A sentence for each status other than ok, the worst first."""
        said = []
        for status in ("wrong", "failed", "imprecise", "unchecked", "unsupported"):
            names = [self.group.name(case) for case in self.group.cases if case.status == status]
            more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
            if names:
                said.append(f"{status.capitalize()}: {', '.join(names[:MOST_NAMED])}{more}.")
        return said

    def context(self) -> list[str]:
        """What to know in order to read the answer rightly."""
        said = own_code.notes(self.group, self.own)
        said += self._about_int8()
        said += [self.driver_note] if self.driver_note else []
        said += dict.fromkeys(case.tuning_note for case in self.group.cases if case.tuning_note)
        if any(case.tuning and not is_right(case) for case in self.group.cases):
            said.append("--untuned shows whether the tuning is at fault.")
        said += task.notes(self.group)
        ignored = self.group.first.mediump_honoured is False
        if ignored and self.mediump_as_highp and not any(c.emulated for c in self.mediump):
            said.append("--emulate-mediump shows the accuracy to expect where it is honoured.")
        if len(self.mediump) > 1:
            verdicts = Counter(c.verdict for c in self.mediump)
            tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
            said.append(f"Of {len(self.mediump)} mediump and highp pairs: {tally}.")
        best, others = self.fastest, len(self.timed) - 1
        if best and best is self.main and others > 1:
            said.append(f"The interval allows for picking the best of {others}.")
        elif best and best.verdict == "faster" and others > 2:
            said.append(f"{best.b} had the lowest time, though others may be as fast.")
        if len(self.mediump) == 1 and not self.own:  # and what half storage alone does
            highp = self.mediump[0].case_a
            said += [c.sentence() for c in self.against_baseline if c.case_b is highp and c.times]
        said += conditions.drift(self.group, self.timed[0]) if self.timed else []
        if ratios := timestamps.overstated(self.group.all_samples).values():
            said.append(
                f"The driver's timestamps gave up to {wording.figure(max(ratios))} times the wall "
                "time, which cannot be. Such GPU and layer times are left out."
            )
        if any(case.throttled for case in self.group.cases):
            said.append("Some rounds that count were throttled.")
        if any(case.steady is False for case in self.group.cases):
            said.append("Times were still changing when warm-up ended.")
        return said

    def _about_int8(self) -> list[str]:
        """Where it leads the answer: what it was held against, and what it has displaced."""
        if not self.main or self.main not in self.int8:
            return []
        floats = {case.precision for case in self.timed} - {"int8"}
        said = [f"{self.main.a} had the lowest time of the float precisions."] * (len(floats) > 1)
        return said + [pair.sentence() for pair in self.mediump if len(self.mediump) == 1]


def findings(run: Run) -> list[Findings]:
    return [Findings(group) for group in groups(run)]
