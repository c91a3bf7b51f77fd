"""One case against another: the time ratio, its interval, a verdict and the accuracy cost."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from reports.analysis import statistics, wording
from reports.analysis.cases import StoredGroup, groups, is_right, labels, variant_name
from reports.analysis.selection import ComparisonError, alike, is_variant, matches, parse_variant
from reports.analysis.statistics import Ratio
from reports.store import Run
from reports.store.schema import AXES, ResultRow

__all__ = ["Comparison", "ComparisonError", "compare_runs", "compare_variants", "is_variant"]

# What may differ between two runs, and so explain a change.
_SUSPECTS = {
    "device": "device",
    "gpu": "GPU",
    "driver": "driver",
    "os_build": "OS build",
    "profile": "profile",
    "model_hash": "model file",
    "input_hash": "input",
    "shader_hash": "shaders",
    "tuning": "tuning",
    "runtime_hash": "runtime's binary",
    "runtime_files_hash": "runtime's model, libraries or command",
    "version": "vkbench version",
}


@dataclass(frozen=True)
class Comparison:
    """B against A."""

    a: str
    b: str
    case_a: ResultRow
    case_b: ResultRow
    times: Ratio | None  # None unless both gave right answers
    rounds: int
    interleaved: bool

    @property
    def emulated(self) -> bool:
        return self.case_a.emulated or self.case_b.emulated

    @property
    def verdict(self) -> str:
        if "wrong" in (self.case_a.status, self.case_b.status):
            return "wrong"
        if self.times is None or self.emulated:
            return "inconclusive"
        return self.times.verdict

    @property
    def snr_cost_db(self) -> float | None:
        """How much signal-to-noise ratio B loses. None if either is unknown or exact."""
        a, b = wording.case_snr(self.case_a), wording.case_snr(self.case_b)
        if a is None or b is None:
            return None
        cost = 0.0 if a == b else a - b
        return cost if math.isfinite(cost) else None

    @property
    def changed(self) -> list[str]:
        """What else differs between the two runs."""
        return [
            words
            for column, words in _SUSPECTS.items()
            if not self.interleaved and getattr(self.case_a, column) != getattr(self.case_b, column)
        ]

    def sentence(self) -> str:
        """Such as `mediump is 14% faster than highp (12 to 16%), and costs 6 dB.`"""
        for name, case in ((self.b, self.case_b), (self.a, self.case_a)):
            if case.status == "wrong":
                return f"{name} gives a wrong answer, so there is no speed-up figure."
        for name, case in ((self.b, self.case_b), (self.a, self.case_a)):
            if not is_right(case):
                return f"{name} {wording.STATUS[case.status]}, so there is nothing to compare."
        # Errors on another input, or of other weights, are no cost of the variant.
        like = {"model file", "input"}.isdisjoint(self.changed)
        cost = wording.accuracy_cost(self.snr_cost_db if like else None, self.case_a, self.case_b)
        if self.emulated:
            return f"Against {self.a}, {self.b} {cost}; emulated times say nothing of speed."
        if self.times is None:
            return f"Against {self.a}, {self.b} {cost}; sustained times are not compared."
        return f"{self.b} {wording.speed(self.times, self.a)}, and {cost}."

    def as_json(self) -> dict[str, Any]:
        """A row of `bench compare --json`. What is unknown or not finite is null."""
        a, b, times = self.case_a, self.case_b, self.times
        row = {
            "model": b.model,
            "shape": b.shape,
            "device": b.device,
            "a": self.a,
            "b": self.b,
            "ratio": times.ratio if times else None,
            "low": times.low if times and times.bounded else None,
            "high": times.high if times else None,
            "verdict": self.verdict,
            "rounds": self.rounds,
            "interleaved": self.interleaved,
            "emulated": self.emulated,
            "snr_cost_db": self.snr_cost_db,
            "median_ms_a": a.median_ms,
            "median_ms_b": b.median_ms,
            "error_a": a.max_rel_error,
            "error_b": b.max_rel_error,
            "mediump_honoured": b.mediump_honoured,
            "changed": self.changed,
            "labels": list(dict.fromkeys(labels(a) + labels(b))),
            "sentence": self.sentence(),
        }
        return {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in row.items()
        }


def compare_cases(group: StoredGroup, a: ResultRow, b: ResultRow, best_of: int = 1) -> Comparison:
    """Two cases of a group, over the rounds in which both had a turn."""
    first, second = group.turns(a).align(group.turns(b), join="inner", axis=0)
    times = None
    if is_right(a) and is_right(b) and len(first):
        times = statistics.paired_ratio(
            first["wall_ms"],
            second["wall_ms"],
            first["position"],
            second["position"],
            first["process"],
            best_of,
        )
    return Comparison(group.name(a), group.name(b), a, b, times, len(first), interleaved=True)


def compare_variants(run: Run, a: str, b: str) -> list[Comparison]:
    """Every pair in the run that differs as the two texts say, and in nothing else."""
    wanted_a, wanted_b = parse_variant(a), parse_variant(b)
    named = {*wanted_a, *wanted_b}
    found = groups(run)
    comparisons = [
        compare_cases(group, one, other)
        for group in found
        for one, other in product(group.cases, repeat=2)
        if (one.case < other.case if wanted_a == wanted_b else one is not other)
        and matches(one, wanted_a)
        and matches(other, wanted_b)
        and alike(one, other, but_for=named)
    ]
    if comparisons:
        return comparisons
    cases = [case for group in found for case in group.cases]
    held = "; ".join(dict.fromkeys(variant_name(case) for case in cases))
    for text, wanted in ((a, wanted_a), (b, wanted_b)):
        if not any(matches(case, wanted) for case in cases):
            raise ComparisonError(f"Run {run.id} has no '{text}' variant. It has: {held}.")
    raise ComparisonError(
        f"Run {run.id} has no two variants that differ just as '{a}' and '{b}' do. It has: {held}."
    )


def compare_runs(a: Run, b: Run) -> list[Comparison]:
    """Each case of run B against the same model and variant in run A.

    Devices are paired by name. Runs with no device in common are compared across devices, and
    runs of one variant each are compared whatever those are.
    """
    pairs = [
        (one, other)
        for one, other in product(groups(a), groups(b))
        if (one.first.model, one.first.shape) == (other.first.model, other.first.shape)
    ]
    if not pairs:
        models = [", ".join(group.title for group in groups(run)) for run in (a, b)]
        raise ComparisonError(
            f"The runs have no model and input shape in common: {a.id} has {models[0]}, "
            f"and {b.id} has {models[1]}."
        )
    pairs = [pair for pair in pairs if pair[0].first.device == pair[1].first.device] or pairs
    # Profiles differ in their defaults, so fall back to what the runs themselves varied.
    for loose in (False, True):
        comparisons = [
            _across_runs(one, case_a, other, case_b)
            for one, other in pairs
            for case_a, case_b in product(one.cases, other.cases)
            if alike(case_a, case_b, but_for=_unswept(one, other) if loose else set())
        ]
        if comparisons:
            return comparisons
    raise ComparisonError(f"Runs {a.id} and {b.id} have no variant in common.")


def _unswept(one: StoredGroup, other: StoredGroup) -> set[str]:
    return set(AXES) - {*one.varied, *other.varied}


def _across_runs(one: StoredGroup, a: ResultRow, other: StoredGroup, b: ResultRow) -> Comparison:
    first, second = one.turns(a), other.turns(b)
    rounds = min(len(first), len(second))
    times = None
    if is_right(a) and is_right(b) and rounds:
        times = statistics.unpaired_ratio(
            first["wall_ms"], second["wall_ms"], first["process"], second["process"]
        )
    differing = tuple(axis for axis in AXES if getattr(a, axis) != getattr(b, axis))
    axes = ("precision", *one.varied, *other.varied, *differing)
    name_a, name_b = (
        variant_name(case, axes)
        + (f" in {case.run}" if a.device == b.device else f" on {case.device}")
        for case in (a, b)
    )
    return Comparison(name_a, name_b, a, b, times, rounds, interleaved=False)
