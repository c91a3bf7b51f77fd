"""What the CPU makes of a graph, to be compared with a device's tensors one by one."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import onnx

from harness.accuracy.allowance import Allowance
from harness.accuracy.bounds import HALF, REQUANTIZED, SINGLE
from harness.accuracy.composite import unfolded
from harness.accuracy.cpu import NO_WEIGHTS, Arrays, run_on_cpu
from harness.accuracy.exact import run_exactly
from harness.accuracy.reference import CLEARLY_INSIDE, QUICK_TRIALS, THOROUGH_TRIALS
from harness.accuracy.rounding import Arithmetic
from harness.accuracy.survey import TensorFacts, survey
from harness.layers.comparison import TensorComparison

# How many trials make a bound, and the share of it within which no more are needed.
CAREFUL = ((QUICK_TRIALS, CLEARLY_INSIDE), (THOROUGH_TRIALS, 1.0))
HASTY = ((1, 1.0), (QUICK_TRIALS, 1.0), (THOROUGH_TRIALS, 1.0))  # to look only for clear faults


class Expectation:
    """A graph's CPU outputs and their bounds, even for inputs that an earlier layer ruined."""

    def __init__(
        self,
        proto: onnx.ModelProto,
        facts: Mapping[str, TensorFacts],
        inputs: Arrays,
        weights: Arrays = NO_WEIGHTS,
    ) -> None:
        self._name, self._proto = proto.graph.name, unfolded(proto)
        self._inputs, self._weights = inputs, weights
        if self._proto is not proto:  # it has new tensors
            facts = {**facts, **survey(self._name, self._proto, inputs, weights)}
        self._facts = facts
        self._bounds: dict[tuple[Arithmetic, int], Arrays] = {}
        (self.values,) = run_on_cpu(self._name, proto, [inputs], weights)

    def compare(
        self, name: str, actual: np.ndarray, half: bool, hasty: bool = False
    ) -> TensorComparison:
        expected = self.values[name]
        actual = actual.reshape(expected.shape)
        if hasty and np.array_equal(actual, expected):
            return TensorComparison(actual, expected, np.ones(expected.shape, np.float32))
        # A half model's own tensors are no better on the CPU than half makes them.
        half = half or any(facts.dtype == np.float16 for facts in self._facts.values())
        arithmetic = HALF if half else SINGLE
        if self._allowance.inner_roundings > 1:  # then one flip sets off others
            arithmetic = REQUANTIZED
        span = self._allowance.spans(arithmetic).get(name)
        for trials, enough in HASTY if hasty else CAREFUL:
            bound = self._bound(arithmetic, trials)[name]
            comparison = TensorComparison(actual, expected, bound, span)
            if comparison.ratio <= enough and not comparison.suspect:
                return comparison
        span = self._allowance.exact_spans(arithmetic).get(name)
        exactly = TensorComparison(actual, self._exact[name], bound, span)
        return min(comparison, exactly, key=lambda it: it.excess)

    @cached_property
    def _exact(self) -> Arrays:
        return run_exactly(self._name, self._proto, self._inputs, self._weights)

    @cached_property
    def _allowance(self) -> Allowance:
        graph = self._name, self._proto, self._facts
        return Allowance(*graph, self._inputs, self.values, self._weights)

    def _bound(self, arithmetic: Arithmetic, trials: int) -> Arrays:
        if (key := (arithmetic, trials)) not in self._bounds:
            with np.errstate(invalid="ignore", over="ignore"):
                made = self._allowance.bounds(arithmetic, trials)
            self._bounds[key] = {
                name: np.nan_to_num(bound, nan=1, posinf=np.inf) for name, bound in made.items()
            }
        return self._bounds[key]
