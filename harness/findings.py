"""What is learned about a variant besides its timed samples."""

from dataclasses import dataclass, field

import numpy as np

from harness.accuracy import Accuracy, Reference
from harness.workloads import arrays_hash

SEVERITY = ("ok", "imprecise", "wrong")
Outputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Startup:
    """Of the first process. Later ones find the driver's caches full."""

    load_ms: float
    pipeline_ms: float
    first_ms: float
    memory_bytes: int


@dataclass
class OutputCheck:
    """Judges each distinct output, since some drivers are wrong only now and then."""

    reference: Reference
    precision: str
    budget: float
    worst: Accuracy | None = None
    worst_outputs: Outputs | None = None
    _statuses: dict[str, str] = field(default_factory=dict)  # by the outputs' hash

    def see(self, outputs: Outputs) -> None:
        key = arrays_hash(outputs)
        if key in self._statuses:
            return
        accuracy = self.reference.judge(outputs, self.precision, self.budget)
        self._statuses[key] = accuracy.status
        if self.worst is None or _badness(accuracy) > _badness(self.worst):
            self.worst, self.worst_outputs = accuracy, outputs

    @property
    def reason(self) -> str:
        if self.worst is None:
            return ""
        statuses = list(self._statuses.values())
        wrong = statuses.count("wrong")
        if 0 < wrong < len(statuses):
            seen = f"{wrong} of the {len(statuses)} different outputs seen"
            return f"Wrong only now and then ({seen}): {self.worst.reason}"
        return self.worst.reason


def _badness(accuracy: Accuracy) -> tuple[int, float]:
    return SEVERITY.index(accuracy.status), accuracy.max_rel_error
