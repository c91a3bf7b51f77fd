"""What our own backend does after its timed rounds. Each pass returns the errors that it met."""

import shlex
from collections.abc import Callable, Sequence

import numpy as np

from backend.errors import ToolError
from harness.measuring.order import in_turns
from harness.measuring.subject import Measurement
from harness.subjects.cases import Case
from harness.subjects.plan_subject import PlanSubject
from harness.support.clock import Clock
from harness.support.progress import Line

LAYER_ROUNDS = 4
MAX_LAYER_PASSES = 5  # in a turn


class LaterPasses:
    def __init__(
        self, cases: Sequence[Case], measurement: Measurement, clock: Clock, line: Line
    ) -> None:
        self._cases = cases
        self._measurement = measurement
        self._clock = clock
        self._line = line

    def time_layers(self, seconds: float) -> list[ToolError]:
        """About `seconds` for each variant. They take turns, since their layers get compared."""
        finished = self._finished()
        passes = {s: max(int(seconds * 1000 / self._latency_ms(case)), 1) for case, s in finished}
        rounds = min([*passes.values(), LAYER_ROUNDS])
        errors: dict[PlanSubject, ToolError] = {}

        def time(subject: PlanSubject) -> list[np.ndarray]:
            self._tick("timing layers")
            try:
                if subject.loaded and subject not in errors:
                    return [*subject.time_layers(min(passes[subject] // rounds, MAX_LAYER_PASSES))]
            except ToolError as error:
                errors[subject] = error
            return []

        for (case, subject), turns in zip(finished, in_turns([*passes], rounds, time), strict=True):
            if taken := [times for turn in turns for times in turn]:
                medians = np.median(taken, axis=0).tolist()
                case.layer_ms = list(zip(subject.plan.layers, medians, strict=True))
        return list(errors.values())

    def check_layers(self) -> list[ToolError]:
        return self._for_each("checking every layer", PlanSubject.check_layers)

    def score_dataset(self) -> list[ToolError]:
        errors = self._for_each("scoring", lambda subject: subject.score_dataset(self._tick))
        for case, subject in self._finished():
            if subject.wrong_input:
                case.diagnose += " " + shlex.join(["--input", str(subject.wrong_input)])
        return errors

    def _for_each(self, status: str, work: Callable[[PlanSubject], None]) -> list[ToolError]:
        errors = []
        for _, subject in self._finished():
            self._tick(status)
            try:
                work(subject)
            except ToolError as error:
                errors.append(error)
        return errors

    def _finished(self) -> list[tuple[Case, PlanSubject]]:
        whole = self._measurement.finished.keys() - self._measurement.cut_short
        return [
            (case, case.subject)
            for case in self._cases
            if isinstance(case.subject, PlanSubject) and case.index in whole
        ]

    def _latency_ms(self, case: Case) -> float:
        assert case.index is not None
        return self._measurement.by_round(case.index)[0][-1]

    def _tick(self, status: str) -> None:
        self._clock.check()
        self._line.status(status)
