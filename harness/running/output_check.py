"""Judges each distinct output of a variant, since some drivers are wrong only now and then."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.accuracy import DEFAULT_BUDGET, Accuracy, Reference
from harness.arrays import arrays_hash

SEVERITY = ("ok", "imprecise", "wrong")
MEASURES = ("status", "max_rel_error", "snr_db", "cosine", "top1_agreement", "non_finite")
Outputs = dict[str, np.ndarray]


@dataclass
class OutputCheck:
    reference: Reference
    precision: str
    budget: float | None
    worst: Accuracy | None = None
    worst_outputs: Outputs | None = None
    _statuses: dict[str, str] = field(default_factory=dict)  # by the outputs' hash

    def see(self, outputs: Outputs) -> None:
        key = arrays_hash(outputs)
        if key in self._statuses:
            return
        accuracy = self.reference.judge(outputs, self.precision, self.budget or DEFAULT_BUDGET)
        self._statuses[key] = accuracy.status
        if self.worst is None or _badness(accuracy) > _badness(self.worst):
            self.worst, self.worst_outputs = accuracy, outputs

    @property
    def seen(self) -> frozenset[str]:
        return frozenset(self._statuses)

    def columns(self) -> dict[str, Any]:
        if self.worst is None:
            return {}
        statuses = list(self._statuses.values())
        wrong, reason = statuses.count("wrong"), self.worst.reason
        if 0 < wrong < len(statuses):
            seen = f"{wrong} of the {len(statuses)} different outputs seen"
            reason = f"Wrong only now and then ({seen}): {reason}"
        return {**{name: getattr(self.worst, name) for name in MEASURES}, "reason": reason}


def _badness(accuracy: Accuracy) -> tuple[int, float]:
    return SEVERITY.index(accuracy.status), accuracy.max_rel_error
