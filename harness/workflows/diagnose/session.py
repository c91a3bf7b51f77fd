"""Runs plans on the device, and counts the loads: some phones tolerate only a few."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from backend.plan import Plan
from harness.accuracy.cpu import Arrays
from harness.session.shared_runner import SharedRunner
from harness.support.arrays import arrays_hash
from harness.support.progress import Line
from reports.analysis.statistics import MIN_ROUNDS, Ratio, paired_ratio

# A fault that shows in a fifth of runs gets past this many once in 1,200 times.
DEFAULT_REPEATS = 32
REPEAT_S = 4.0  # a slow model gets fewer, unless the user has chosen a number
CHANCE_OF_MISSING = 1e-3
MOST_REPEATS = 500
TURN_S = 0.03
FEWEST_ROUNDS = 4  # of timing, for a slow model


@dataclass
class Trial:
    """What one plan gave, over its repeats."""

    right: Arrays | None = None  # the first outputs of each kind
    wrong: Arrays | None = None
    wrong_runs: int = 0  # exact only if the trial was counted
    verdicts: dict[str, bool] = field(default_factory=dict)  # by the outputs' hash
    wall_ms: list[float] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return len(self.wall_ms)

    @property
    def outputs(self) -> Arrays:
        outputs = self.wrong or self.right
        assert outputs, "every trial has a run"
        return outputs

    @property
    def median_ms(self) -> float:
        return float(np.median(self.wall_ms[1:] or self.wall_ms))  # the first run is cold

    def see(self, outputs: Arrays, is_wrong: Callable[[Arrays], bool]) -> None:
        key = arrays_hash(outputs)
        if key not in self.verdicts:
            self.verdicts[key] = is_wrong(outputs)
        if self.verdicts[key]:
            self.wrong, self.wrong_runs = self.wrong or outputs, self.wrong_runs + 1
        else:
            self.right = self.right or outputs


class Session:
    def __init__(self, runner: SharedRunner, line: Line, repeats: int | None, loads: int) -> None:
        self.runner, self.line = runner, line
        self.repeats = repeats or DEFAULT_REPEATS
        self.loads_a_trial = loads
        self.loads = self.inferences = 0
        self._seconds = math.inf if repeats else REPEAT_S

    def pace(self, first: Trial) -> None:
        """Repeat later trials enough to meet a fault that is half as common as it seemed."""
        if first.wrong and first.right:
            rate = first.wrong_runs / first.runs / 2
            needed = math.ceil(math.log(CHANCE_OF_MISSING) / math.log1p(-rate))
            self.repeats, self._seconds = max(self.repeats, min(needed, MOST_REPEATS)), math.inf
        elif self._seconds < math.inf:
            self._seconds = REPEAT_S / 4

    def run(
        self, plan: Plan, inputs: Arrays, is_wrong: Callable[[Arrays], bool], counted: bool = False
    ) -> Trial:
        """Stops at the first wrong outputs, unless it is `counted`: then it finds how often."""
        trial = Trial()
        for _ in range(self.loads_a_trial):
            self.loads += 1
            loaded = self.runner.get().load(plan, inputs)
            left, end = self.repeats, math.inf
            while left and time.monotonic() < end and (counted or not trial.wrong):
                # The runner sends only distinct outputs, which spares the link but not a count.
                alone = counted or left == self.repeats
                samples = loaded.run(1 if alone else left, seconds=end - time.monotonic())
                left -= len(samples.wall_ms)
                self.inferences += len(samples.wall_ms)
                trial.wall_ms += samples.wall_ms.tolist()
                for outputs in samples.outputs:
                    trial.see(outputs, is_wrong)
                end = min(end, time.monotonic() + self._seconds)
            loaded.unload()
            if trial.wrong and not counted:
                break
        return trial

    def race(self, a: Plan, b: Plan, inputs: Arrays) -> Ratio:
        """B's time over A's, from short turns in alternating order."""
        self.loads += 2
        pair = [self.runner.get().load(plan, inputs) for plan in (a, b)]
        for loaded in pair:
            loaded.run(1)  # the first run is cold
        places = np.resize([[0, 1], [1, 0]], (MIN_ROUNDS, 2))
        times, end = list[list[float]](), time.monotonic() + REPEAT_S
        for order in places:
            times.append([0, 0])
            for side in order:
                wall_ms = pair[side].run(DEFAULT_REPEATS, seconds=TURN_S).wall_ms
                self.inferences += len(wall_ms)
                times[-1][side] = float(np.median(wall_ms))
            if len(times) >= FEWEST_ROUNDS and time.monotonic() > end:
                break
        for loaded in pair:
            loaded.unload()
        return paired_ratio(*np.transpose(times), *places[: len(times)].T)
