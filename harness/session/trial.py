"""The one way to run a plan: load it, repeat it, and judge whatever it gives."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from backend.plan import Plan
from backend.runner.client import Loaded, Runner
from backend.runner.replies import TimedRuns
from harness.accuracy.cpu import Arrays
from harness.session.session import Session

Judge = Callable[[Arrays], bool]  # whether these outputs are wrong


@dataclass(frozen=True)
class Repeats:
    """How often to run a plan, since some drivers are wrong only now and then."""

    count: int
    seconds: float = math.inf  # a slow plan gets fewer
    loads: int = 1  # of `count` runs each
    least: int = 1  # whatever the time
    counting: bool = False  # go on after wrong outputs, to find how common they are


class Trial:
    """A Scheduler can drive it. In a `with` block it is loaded, and unloaded at the end."""

    resident = True

    def __init__(
        self, session: Session, plan: Plan, inputs: Arrays, is_wrong: Judge | None = None
    ) -> None:
        self.session, self.plan, self.inputs, self._is_wrong = session, plan, inputs, is_wrong
        self.right: Arrays | None = None  # the first outputs of each kind
        self.wrong: Arrays | None = None
        self.wrong_runs = 0  # exact only while counting
        self.wall_ms: list[float] = []  # of its repeats
        self.inferences = 0  # since it was loaded
        self.startup: dict[str, float] = {}  # of the first load: later ones find the caches full
        self._runner: Runner | None = None
        self._in_place = inputs
        self._loaded: Loaded
        self._first_ms: float

    def __enter__(self) -> Self:
        self.load()
        return self

    def __exit__(self, *_: object) -> None:
        self.unload()

    @property
    def loaded(self) -> bool:
        return self._runner is not None and self._runner.alive

    @property
    def outputs(self) -> Arrays:
        outputs = self.wrong or self.right
        assert outputs, "loading runs it once"
        return outputs

    @property
    def median_ms(self) -> float:
        return float(np.median(self.wall_ms[1:] or self.wall_ms))  # the first run is cold

    def load(self) -> None:
        runner = self.session.runner.get()
        self.session.loads += 1
        self._loaded = loaded = runner.load(self.plan, self.inputs)
        self._runner, self._in_place, self.inferences = runner, self.inputs, 0
        # Judging the first outputs is slow work on the host, and is over before any warm-up.
        self._first_ms = float(self.sample(1).wall_ms[0])
        self.startup = self.startup or {
            "load_ms": loaded.load_ms,
            "pipeline_ms": loaded.pipeline_ms,
            "first_ms": self._first_ms,
            "memory_bytes": loaded.memory_bytes,
        }

    def unload(self) -> None:
        if self._runner:
            self._runner = None
            self._loaded.unload()

    def release(self) -> None:
        """Ends the runner's process, and so unloads the session's other plans too."""
        if self._runner:
            self._runner = None
            self.session.runner.close()

    def sample(self, count: int, *, seconds: float | None = None, chain: int = 1) -> TimedRuns:
        samples = self._run(self.inputs, count, seconds, chain)
        for outputs in samples.outputs:
            if self._is_wrong and self._is_wrong(outputs):
                self.wrong, self.wrong_runs = self.wrong or outputs, self.wrong_runs + 1
            else:
                self.right = self.right or outputs
        return samples

    def repeat(self, repeats: Repeats) -> None:
        """Just after a load, whose own run is the first."""
        self.wall_ms.append(self._first_ms)
        done, end = 1, time.monotonic() + repeats.seconds
        while done < repeats.count and (repeats.counting or not self.wrong):
            seconds = math.inf if done < repeats.least else end - time.monotonic()
            if seconds <= 0:
                break
            most = repeats.least if done < repeats.least else repeats.count
            # The runner sends only distinct outputs, which spares the link but not a count.
            samples = self.sample(1 if repeats.counting else most - done, seconds=seconds)
            self.wall_ms += samples.wall_ms.tolist()
            done += len(samples.wall_ms)

    def answer(self, inputs: Arrays, count: int = 1, seconds: float | None = None) -> list[Arrays]:
        """Each distinct set of outputs for other inputs than its own. They are not judged."""
        if not self.loaded:
            self.load()
        return list(self._run(inputs, count, seconds).outputs)

    def time_layers(self, count: int, copies: int = 1) -> np.ndarray:
        """Each layer's GPU time, as [passes, layers]. The plan may hold `copies` of a model."""
        times = self._loaded.time_dispatches(count).reshape(count * copies, -1)
        layers = [dispatch.layer for dispatch in self.plan.dispatches[: times.shape[1]]]
        return np.array([np.bincount(layers, row, len(self.plan.layers)) for row in times])

    def pipeline_statistics(self) -> list[dict[str, int]]:
        return self._loaded.pipeline_statistics()

    def _run(self, inputs: Arrays, count: int, seconds: float | None, chain: int = 1) -> TimedRuns:
        if inputs is not self._in_place:
            self._loaded.set_inputs(inputs)
            self._in_place = inputs
        samples = self._loaded.run(count, seconds=seconds, chain=chain)
        self.inferences += len(samples.wall_ms) * chain
        self.session.inferences += len(samples.wall_ms) * chain
        return samples


def try_plan(
    session: Session, plan: Plan, inputs: Arrays, is_wrong: Judge | None, repeats: Repeats
) -> Trial:
    """Up to the first wrong outputs, unless they are being counted."""
    trial = Trial(session, plan, inputs, is_wrong)
    for _ in range(repeats.loads):
        with trial:
            trial.repeat(repeats)
        if trial.wrong and not repeats.counting:
            break
    return trial
