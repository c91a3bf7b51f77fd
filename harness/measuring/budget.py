"""How long to measure, and how that time is cut into processes, rounds and turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.measuring.order import cycle_length

MAX_SAMPLES = 200  # a turn; more add nothing, since the noise that counts is between rounds
MIN_ROUNDS_PER_PROCESS = 4


@dataclass(frozen=True)
class Budget:
    seconds: float = 4.5  # of timed work for each subject: 48 turns, enough to find 3%
    processes: int = 4  # jobs that are steady inside still disagree with each other
    processes_asked: bool = False  # by the user, so no profile changes it
    turn_s: float = 0.09  # short beside thermal drift, long beside a GPU governor's step
    min_rounds: int = 12  # taken even if a slow model overruns the time
    min_warmup_s: float = 0.3  # GPU clocks ramp up in a few tenths of a second
    max_warmup_s: float = 4.0
    layer_pass_s: float = 0.25

    def within(self, most_processes: int | None) -> "Budget":
        if self.processes_asked or most_processes is None:
            return self
        return replace(self, processes=min(self.processes, most_processes))

    def samples_per_turn(self, latency_ms: float) -> int:
        return min(max(int(self.turn_s * 1000 / latency_ms), 1), MAX_SAMPLES)

    def rounds(self, latencies_ms: Sequence[float]) -> tuple[int, int]:
        """The rounds in each process, and the most in all.

        A process holds whole cycles of the order if the time allows, and whole pairs otherwise.
        Slow models get fewer processes, since each costs them a long load and warm-up.
        """
        turns_s = [max(self.turn_s, latency / 1000) for latency in latencies_ms]
        affordable = max(self.seconds * len(turns_s) / sum(turns_s), self.min_rounds)
        processes = max(min(self.processes, int(affordable / MIN_ROUNDS_PER_PROCESS)), 1)
        share, cycle = affordable / processes, cycle_length(len(turns_s))
        step = cycle if share >= cycle else 2
        each = round(share / step) * step
        if each * processes < self.min_rounds:
            each += step
        return each, each * processes


QUICK = Budget(
    seconds=0.18,
    processes=1,
    turn_s=0.03,
    min_rounds=6,  # the fewest that give a verdict
    min_warmup_s=0.05,
    max_warmup_s=0.3,
    layer_pass_s=0.03,
)
# For the plans that `bench tune` found. It tells a gain of about 5% from none, and the search has
# just warmed the GPU.
CONFIRMATION = Budget(seconds=1.5, processes=3, max_warmup_s=0.6)
