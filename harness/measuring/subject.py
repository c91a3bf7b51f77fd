"""What the scheduler drives, and what it writes down."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from harness.measuring.conditions import Conditions
from reports.analysis.statistics import Ratio, paired_ratio


class Timings(Protocol):
    wall_ms: np.ndarray
    gpu_ms: np.ndarray  # NaN where it is unknown


class Subject(Protocol):
    """Something that can be loaded, warmed and sampled. It fails with a ToolError."""

    resident: bool  # False if each sample() starts a program, which warms itself up

    @property
    def loaded(self) -> bool:
        """False until load(), and again once its process has ended, whoever ended it."""

    def load(self) -> None:
        """Get ready to be sampled. Slow work on the host belongs here."""

    def sample(self, count: int, *, seconds: float | None = None, chain: int = 1) -> Timings:
        """Up to `count` timings, but at least one. Each is the mean of `chain` inferences."""

    def release(self) -> None:
        """End its process, so that the next load() is in a new one."""


@dataclass(frozen=True)
class WarmUp:
    """How a warm-up ended."""

    wall_ms: float
    gpu_ms: float  # NaN without timestamps
    steady: bool | None  # None if the time allowed only one look
    spent_s: float


@dataclass
class Turn:
    subject: int
    wall_ms: np.ndarray
    gpu_ms: np.ndarray
    chain: int = 1  # of gpu_ms; wall_ms is always of single inferences


@dataclass
class Round:
    process: int
    elapsed_s: float
    duration_s: float
    turns: list[Turn]  # in the order taken
    conditions: Conditions
    waited_s: float = 0.0
    wait_reason: str = ""
    redone: bool = False
    sustained: bool = False


@dataclass
class Measurement:
    """The rounds and errors so far. Filled in as the work goes, to outlast an interruption."""

    rounds: list[Round] = field(default_factory=list)
    errors: dict[int, Exception] = field(default_factory=dict)  # by subject
    warmups: dict[int, list[WarmUp]] = field(default_factory=dict)
    finished: dict[int, str] = field(default_factory=dict)  # and why measuring stopped

    @property
    def cut_short(self) -> set[int]:
        """The subjects whose times stand, though an error came between their rounds."""
        return self.finished.keys() & self.errors.keys()

    def by_round(self, subject: int) -> tuple[list[float], list[int], list[int]]:
        """Its median time, its place and the process, in each of its rounds that counts."""
        turns = [
            (float(np.median(turn.wall_ms)), place, taken.process)
            for taken in self.rounds
            for place, turn in enumerate(taken.turns)
            if turn.subject == subject and not taken.redone
        ]
        return [it[0] for it in turns], [it[1] for it in turns], [it[2] for it in turns]

    def ratio(self, a: int, b: int, best_of: int = 1) -> Ratio:
        """B's time over A's. Both must have taken every round."""
        (a_ms, a_places, processes), (b_ms, b_places, _) = self.by_round(a), self.by_round(b)
        return paired_ratio(a_ms, b_ms, a_places, b_places, processes, best_of)
