"""Judges each distinct output of a variant, since some drivers are wrong only now and then."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from backend.recipe import Recipe
from harness.accuracy import DEFAULT_BUDGET, Accuracy, Reference
from harness.accuracy.cpu import Arrays
from harness.accuracy.overflow import Precise
from harness.accuracy.reference import SEVERITY
from harness.accuracy.silence import silent_outputs
from harness.support.arrays import arrays_hash

MEASURES = ("status", "max_rel_error", "snr_db", "cosine", "top1_agreement", "non_finite")
Columns = dict[str, Any]  # a part of a row of the results table


@dataclass
class OutputCheck:
    reference: Reference
    precision: str
    budget: float | None
    precise: Precise = None
    worst: Accuracy | None = None  # of the timed input
    worst_outputs: Arrays | None = None
    _statuses: dict[str, str] = field(default_factory=dict)  # by the outputs' hash
    _of_samples: list[Accuracy] = field(default_factory=list)
    _silent: dict[Reference, set[str]] = field(default_factory=dict)  # the outputs, by input

    @classmethod
    def of(cls, reference: Reference, recipe: Recipe, budget: float | None = None) -> "OutputCheck":
        return cls(reference, recipe.precision, budget, recipe.precise)

    def see(self, outputs: Arrays, tolerated: str = "imprecise") -> bool:
        """Whether their status is worse than the `tolerated` one."""
        if (key := arrays_hash(outputs)) not in self._statuses:
            accuracy = self._judge(self.reference, outputs)
            self._statuses[key] = accuracy.status
            if self.worst is None or _badness(accuracy) > _badness(self.worst):
                self.worst, self.worst_outputs = accuracy, outputs
        return SEVERITY.index(self._statuses[key]) > SEVERITY.index(tolerated)

    @property
    def seen(self) -> frozenset[str]:
        return frozenset(self._statuses)

    def see_sample(self, name: str, reference: Reference, outputs: Arrays) -> Accuracy:
        """The outputs for another input than the timed one."""
        accuracy = self._judge(reference, outputs)
        reason = accuracy.reason and f"on {name}, {accuracy.reason}"
        self._of_samples.append(replace(accuracy, reason=reason))
        return accuracy

    def columns(self) -> Columns:
        if self.worst is None:
            return {}
        worst, statuses = max([self.worst, *self._of_samples], key=_badness), self._statuses
        row = {**{name: getattr(worst, name) for name in MEASURES}, "reason": worst.reason}
        if 0 < (wrong := list(statuses.values()).count("wrong")) < len(statuses):
            seen = f"{wrong} of the {len(statuses)} different outputs seen"
            row["reason"] = f"Wrong only now and then ({seen}): {self.worst.reason}"
        if worst.status != "wrong" and (silent := set.intersection(*self._silent.values())):
            row |= self._unchecked(worst, silent)
        return row

    def _judge(self, reference: Reference, outputs: Arrays) -> Accuracy:
        budget = self.budget or DEFAULT_BUDGET
        accuracy = reference.judge(outputs, self.precision, budget, self.precise)
        if accuracy.status != "wrong":
            silent = silent_outputs(reference, outputs, self.precision)
            self._silent.setdefault(reference, set()).update(silent)
        return accuracy

    def _unchecked(self, worst: Accuracy, silent: set[str]) -> dict[str, str]:
        name, expected = min(silent), self.reference.outputs[min(silent)]
        reason = (
            f"on this input the CPU's values of '{name}' run from {expected.min():.3g} "
            f"to {expected.max():.3g}, and in {self.precision} a constant answer would pass. "
            "Give an input that the model responds to, with --input FILE.npz"
        )
        # An error over the budget stands if the user set that budget, or if other outputs speak.
        if worst.status == "imprecise" and (self.budget or silent != set(self.reference.computed)):
            return {"reason": f"{worst.reason}; {reason}"}
        return {"status": "unchecked", "reason": reason}


def _badness(accuracy: Accuracy) -> tuple[int, float]:
    error, flipped = accuracy.max_rel_error, 1 - accuracy.top1_agreement
    return SEVERITY.index(accuracy.status), flipped if np.isnan(error) else error
