"""Takes subjects through warm-up and rounds, so that drift falls on all of them alike."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from backend.errors import ToolError, UnsupportedError
from harness.measuring.budget import MAX_SAMPLES, MIN_ROUNDS_PER_PROCESS, Budget
from harness.measuring.conditions import Conditions
from harness.measuring.order import turn_order
from harness.measuring.readiness import Readiness
from harness.measuring.subject import Measurement, Round, Subject, Turn, WarmUp
from harness.measuring.warmup import warm_up
from harness.support.clock import Clock
from harness.support.progress import Line
from reports.analysis import statistics

MAX_REDOS = 2  # of one throttled round; after that it is kept and marked
TINY_MS = 0.2  # GPU work this short lets the clocks fall between submits, so it is chained
CHAIN_MS = 1.0  # the work in one chained submit
MAX_CHAIN = 32
FILLER_S = 0.02  # untimed work, repeated while the conditions are read
SLICE_S = 1.0  # of a sustained run


class _DroppedError(Exception):
    """A subject has failed and left. Its process may have taken the others' state with it."""


class Scheduler:
    """One failing subject is recorded and dropped, and the rest go on.

    The subjects are left loaded at the end, for any further pass. The caller releases them.
    """

    def __init__(
        self,
        subjects: Sequence[Subject],
        budget: Budget,
        clock: Clock,
        line: Line,
        readiness: Readiness | None = None,  # None where conditions cannot be read
    ) -> None:
        self.measurement = Measurement()
        self._subjects = subjects
        self._budget = budget
        self._clock = clock
        self._line = line
        self._readiness = readiness
        self._active = list(range(len(subjects)))
        self._warm: dict[int, WarmUp] = {}
        self._idled = False  # the GPU has had a pause, while a program ended
        self._process = -1
        self._wait = (0.0, "")  # since the last round
        self._start = clock.now()

    def interleave(self) -> None:
        """Rounds in balanced order, until the intervals are tight or the budget is spent."""
        self._prepare()
        if not self._active:
            return
        each, total = self._budget.rounds([self._warm[i].wall_ms for i in self._active])
        stopped = "the time budget was spent"
        for number in range(total):
            if number and number % each == 0:
                # One process alone cannot show how much processes disagree.
                if number >= 2 * each and self._settled():
                    stopped = "the intervals were tight"
                    break
                self._release()
            self._counted_round(number, f"round {number + 1} of at most {total}")
            if not self._active:
                return
        self.measurement.finished.update(dict.fromkeys(self._active, stopped))

    def sustain(self, seconds: float) -> None:
        """Each subject alone and without rest, from a cool start. Throttling is the point."""
        patience_s = self._readiness.patience_s if self._readiness else 0
        for index in range(len(self._subjects)):
            if self._readiness:
                self._readiness.patience_s = patience_s
            self._release()
            self._active = [index]
            self._prepare()
            end = self._clock.now() + seconds
            while self._active:
                left = max(end - self._clock.now(), 0)
                self._line.status(f"variant {index + 1}, sustained, {left:.0f} s left")
                if self._round([index], sustained=True) and self._clock.now() >= end:
                    self.measurement.finished[index] = "the sustained time was up"
                    break

    def _counted_round(self, number: int, status: str) -> None:
        redos = 0
        while self._prepare():
            self._line.status(status)
            order = [self._active[place] for place in turn_order(len(self._active), number)]
            taken = self._round(order)
            if taken is None:
                continue
            can_wait = self._readiness is not None and self._readiness.patience_s > 0
            if not (taken.conditions.throttled and can_wait and redos < MAX_REDOS):
                return
            taken.redone = True
            redos += 1
            self._line.event(f"round {number + 1} was throttled and will be redone")
            self._warm.clear()

    def _prepare(self) -> bool:
        """Load and warm whatever is not. False once no subject is left."""
        while self._active:
            try:
                self._load()
                if any(index not in self._warm for index in self._active):
                    self._rest()  # before the warm-up, never after it
                    self._warm_up()
                return True
            except _DroppedError:
                continue
            except ToolError as error:  # the device is not fit to be measured
                for index in self._active:
                    self.measurement.errors[index] = error
                    self._keep_rounds(index, "the device was not fit to go on")
                self._active = []
        return False

    def _load(self) -> None:
        unloaded = [index for index in self._active if not self._subjects[index].loaded]
        if not unloaded:
            return
        self._warm.clear()
        rounds = self.measurement.rounds
        self._process = rounds[-1].process + 1 if rounds else 0
        # Where weights land in memory depends on what was loaded before, so that rotates too.
        shift = self._process % len(unloaded)
        for done, index in enumerate(unloaded[shift:] + unloaded[:shift]):
            self._line.status(f"loading variant {done + 1} of {len(unloaded)}")
            try:
                with self._using(index) as subject:
                    subject.load()
            except _DroppedError:
                self._keep_rounds(index, "it could not be loaded again")
                raise

    def _keep_rounds(self, index: int, stopped: str) -> None:
        """A failure between rounds, as of a load or the battery, keeps what was measured."""
        if len(self.measurement.by_round(index)[0]) >= MIN_ROUNDS_PER_PROCESS:
            self.measurement.finished[index] = stopped

    def _rest(self) -> None:
        if self._readiness:
            seconds, reason = self._readiness.wait()
            self._wait = (self._wait[0] + seconds, self._wait[1] or reason)

    def _warm_up(self) -> None:
        self._line.status("warming up")
        for index in self._active:
            with self._using(index) as subject:
                self._warm[index] = warm_up(subject, self._budget, self._clock)
            self.measurement.warmups.setdefault(index, []).append(self._warm[index])

    def _round(self, order: list[int], sustained: bool = False) -> Round | None:
        """None if a subject failed, since a part of a round is not balanced."""
        start = self._clock.now()
        try:
            turns = [self._slice(i) if sustained else self._turn(i) for i in order]
            duration = self._clock.now() - start
            conditions = self._read_conditions(order[-1])
        except _DroppedError:
            return None
        taken = Round(self._process, start - self._start, duration, turns, conditions, *self._wait)
        taken.sustained = sustained
        self._wait = (0.0, "")
        self.measurement.rounds.append(taken)
        return taken

    def _turn(self, index: int) -> Turn:
        warm, chain = self._warm[index], self._chain()
        with self._using(index) as subject:
            if self._idled and subject.resident:  # the GPU's clocks fell while it idled
                subject.sample(10 * MAX_SAMPLES, seconds=self._budget.min_warmup_s)
            if chain == 1:
                timings = subject.sample(self._budget.samples_per_turn(warm.wall_ms))
                return Turn(index, timings.wall_ms, timings.gpu_ms)
            # The GPU time comes from chains. Latency stays that of one inference, timed while
            # the chains still hold the clocks up.
            count = self._budget.samples_per_turn(2 * warm.wall_ms + chain * warm.gpu_ms)
            gpu_ms = subject.sample(count, chain=chain).gpu_ms
            return Turn(index, subject.sample(count).wall_ms, gpu_ms, chain)

    def _slice(self, index: int) -> Turn:
        with self._using(index) as subject:
            timings = subject.sample(10 * MAX_SAMPLES, seconds=SLICE_S)
        return Turn(index, timings.wall_ms, timings.gpu_ms)

    def _chain(self) -> int:
        """The same for every subject, or the comparison would be of chain lengths."""
        times = [self._warm[index].gpu_ms for index in self._active]
        if not all(0 < time < TINY_MS for time in times):
            return 1
        return min(math.ceil(CHAIN_MS / max(times)), MAX_CHAIN)

    def _read_conditions(self, index: int) -> Conditions:
        """The GPU is kept busy meanwhile: its clock is read under load, and does not fall."""
        if self._readiness is None:
            return Conditions()
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(self._readiness.read)
            while not reading.done():
                with self._using(index) as subject:
                    subject.sample(MAX_SAMPLES, seconds=FILLER_S)
            return reading.result()

    def _settled(self) -> bool:
        times, places, processes = zip(*map(self.measurement.by_round, self._active), strict=True)
        return statistics.settled(np.transpose(times), np.transpose(places), processes[0])

    def _release(self) -> None:
        for subject in self._subjects:
            subject.release()

    @contextmanager
    def _using(self, index: int) -> Iterator[Subject]:
        self._clock.check()
        try:
            yield self._subjects[index]
            self._idled = not self._subjects[index].resident
        except (ToolError, UnsupportedError) as error:
            self._clock.check()  # cancelling ends processes, which is no fault of theirs
            self.measurement.errors[index] = error
            self._active.remove(index)
            raise _DroppedError from error
