"""Each layer's time in a plan of candidates, over its time in the default plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.plan import Plan
from harness.measuring.order import in_turns
from harness.session.trial import Trial

# The default takes turns too, so that heat and clocks cancel out.
TURNS, TURN_MS, MOST_PASSES = 4, 20.0, 4
# Shorter submits let a GPU's clocks fall, so a quick model runs several times in each. It is the
# model that repeats and not each layer, which would find its own code and weights in the caches.
SUBMIT_MS, LONGEST_CHAIN = 2.0, 8


@dataclass(frozen=True)
class LayerTimer:
    default_ms: float
    timestamps: bool

    @property
    def chain(self) -> int:
        return min(math.ceil(SUBMIT_MS / self.default_ms), LONGEST_CHAIN)

    def chained(self, plan: Plan) -> Plan:
        first, *rest = plan.dispatches
        return replace(plan, dispatches=(replace(first, barrier=True), *rest) * self.chain)

    def ratios(self, default: Trial, tried: Trial, layers: Sequence[str]) -> dict[str, float]:
        """1 where the driver gave no time."""
        before, after = in_turns([default, tried], TURNS, lambda trial: self._time(trial, layers))
        with np.errstate(all="ignore"):
            ratios = np.median(np.divide(after, before), axis=0)
        known = np.isfinite(ratios) & (ratios > 0)
        return dict(zip(layers, np.where(known, ratios, 1.0).tolist(), strict=True))

    def _time(self, trial: Trial, layers: Sequence[str]) -> np.ndarray:
        passes = min(math.ceil(TURN_MS / self.default_ms / self.chain), MOST_PASSES)
        if not self.timestamps:  # then all share the whole model's, and the best whole batch wins
            return np.full(len(layers), np.median(trial.sample(passes).wall_ms))
        times = trial.time_layers(passes, self.chain)
        keys = np.array([layer.tuning_key for layer in trial.plan.layers])
        return np.array([np.median(times[:, keys == layer].sum(axis=1)) for layer in layers])
