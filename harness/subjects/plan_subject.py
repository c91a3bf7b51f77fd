"""One variant of one model on our own backend, as something that the scheduler can drive."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from backend.plan import Plan
from backend.runner.client import Loaded, Runner
from backend.runner.replies import Samples
from harness.layers.check import History, other_inputs
from harness.session.dataset_check import judged_score
from harness.session.layer_check import check_layers
from harness.session.output_check import OutputCheck, Outputs
from harness.session.shared_runner import SharedRunner
from harness.subjects.cases import Columns
from harness.workloads import Workload


class PlanSubject:
    resident = True

    def __init__(
        self, plan: Plan, workload: Workload, check: OutputCheck | None, shared: SharedRunner
    ) -> None:
        self.plan = plan
        self.check = check
        self.wrong_input: Path | None = None  # a dataset's batch that shows a fault
        self._workload = workload
        self._shared = shared
        self._startup: Columns = {}  # of the first process: later ones find the caches full
        self._score: Columns = {}
        self._layers: Columns = {}
        self._inferences = 0  # since it was loaded
        self._runner: Runner | None = None
        self._loaded: Loaded

    @property
    def loaded(self) -> bool:
        return self._runner is not None and self._runner.alive

    def load(self) -> None:
        runner = self._shared.get()
        self._loaded = loaded = runner.load(self.plan, self._workload.inputs)
        self._runner, self._inferences = runner, 0
        # Judging the first outputs is slow work on the host, and is over before any warm-up.
        first_ms = float(self.sample(1).wall_ms[0])
        self._startup = self._startup or {
            "load_ms": loaded.load_ms,
            "pipeline_ms": loaded.pipeline_ms,
            "first_ms": first_ms,
            "memory_bytes": loaded.memory_bytes,
        }

    def sample(self, count: int, *, seconds: float | None = None, chain: int = 1) -> Samples:
        samples = self._loaded.run(count, seconds=seconds, chain=chain)
        self._inferences += len(samples.wall_ms) * chain
        if self.check:
            for outputs in samples.outputs:
                self.check.see(outputs)
        return samples

    def release(self) -> None:
        if self._runner:
            self._runner = None
            self._shared.close()

    def columns(self) -> Columns:
        return self._startup | self._score | self._layers

    def time_layers(self, count: int) -> np.ndarray:
        """The GPU time of each of the plan's layers, as [count, layers], in a pass of its own."""
        layers = [dispatch.layer for dispatch in self.plan.dispatches]
        times = self._loaded.time_dispatches(count)
        return np.array([np.bincount(layers, row, len(self.plan.layers)) for row in times])

    def pipeline_statistics(self) -> list[dict[str, int]]:
        return self._loaded.pipeline_statistics()

    def check_layers(self) -> None:
        if self.check:
            if not self.loaded:
                self.load()
            last = self._infer(other_inputs(self._workload.inputs))
            self._loaded.set_inputs(self._workload.inputs)
            history = History(self._inferences, self.check.seen, last)
            runner = self._shared.get()
            self._layers = check_layers(runner, self.plan, self._workload, self.check, history)

    def score_dataset(self, tick: Callable[[str], object]) -> None:
        """It leaves other inputs in place, so nothing may be sampled after it."""
        if self.check and self._workload.task:
            if not self.loaded:
                self.load()
            task = self._workload.task
            self._score, self.wrong_input = judged_score(task, self.check, self._infer, tick)

    def _infer(self, inputs: Mapping[str, np.ndarray]) -> Outputs:
        self._loaded.set_inputs(inputs)
        return self._loaded.run(1).outputs[0]
