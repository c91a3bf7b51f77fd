"""One variant of one model on our own backend, as something that the scheduler can drive."""

import numpy as np

from backend.plan import Plan
from backend.runner.client import Loaded, Runner, Samples
from harness.findings import OutputCheck, Startup
from harness.shared_runner import SharedRunner


class PlanSubject:
    def __init__(
        self, plan: Plan, inputs: dict[str, np.ndarray], check: OutputCheck, shared: SharedRunner
    ) -> None:
        self.plan = plan
        self.check = check
        self.startup: Startup | None = None
        self._inputs = inputs
        self._shared = shared
        self._runner: Runner | None = None
        self._loaded: Loaded

    @property
    def loaded(self) -> bool:
        return self._runner is not None and self._runner.alive

    def load(self) -> None:
        runner = self._shared.get()
        self._loaded = loaded = runner.load(self.plan, self._inputs)
        self._runner = runner
        # Judging the first outputs is slow work on the host, and is over before any warm-up.
        first_ms = float(self.sample(1).wall_ms[0])
        if self.startup is None:
            self.startup = Startup(
                loaded.load_ms, loaded.pipeline_ms, first_ms, loaded.memory_bytes
            )

    def sample(self, count: int, *, seconds: float | None = None, chain: int = 1) -> Samples:
        samples = self._loaded.run(count, seconds=seconds, chain=chain)
        for outputs in samples.outputs:
            self.check.see(outputs)
        return samples

    def release(self) -> None:
        if self._runner:
            self._runner = None
            self._shared.close()

    def time_layers(self, count: int) -> np.ndarray:
        """The median GPU time of each of the plan's layers, in a pass of its own."""
        by_dispatch = np.median(self._loaded.time_dispatches(count), axis=0)
        layers = [dispatch.layer for dispatch in self.plan.dispatches]
        return np.bincount(layers, by_dispatch, minlength=len(self.plan.layers))
