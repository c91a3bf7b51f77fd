"""What the CPU makes of a graph, to be compared with a device's tensors one by one."""

from collections.abc import Mapping

import numpy as np
import onnx

from harness.accuracy.bounds import HALF, SINGLE, simulate
from harness.accuracy.cpu import Arrays, run_on_cpu
from harness.accuracy.noisy_graph import Arithmetic
from harness.accuracy.reference import CLEARLY_INSIDE, QUICK_TRIALS, THOROUGH_TRIALS
from harness.accuracy.survey import TensorFacts
from harness.diagnosis.patterns import Comparison


class Expectation:
    """Unlike a Reference it takes any inputs, also those that an earlier layer has ruined."""

    def __init__(
        self, proto: onnx.ModelProto, facts: Mapping[str, TensorFacts], inputs: Arrays
    ) -> None:
        self._proto, self._facts, self._inputs = proto, facts, inputs
        self._bounds: dict[tuple[Arithmetic, int], Arrays] = {}
        (self.values,) = run_on_cpu(proto.graph.name, proto, [inputs])

    def compare(self, name: str, actual: np.ndarray, half: bool) -> Comparison:
        expected = self.values[name]
        actual = actual.reshape(expected.shape)
        # A half model's own tensors are no better on the CPU than half makes them.
        half = half or any(facts.dtype == np.float16 for facts in self._facts.values())
        for trials in (QUICK_TRIALS, THOROUGH_TRIALS):
            comparison = Comparison(actual, expected, self._bound(half, trials)[name])
            if comparison.ratio <= CLEARLY_INSIDE:
                break
        return comparison

    def _bound(self, half: bool, trials: int) -> Arrays:
        key = (HALF if half else SINGLE, trials)
        if key not in self._bounds:
            proto = self._proto
            with np.errstate(invalid="ignore", over="ignore"):
                made = simulate(
                    proto.graph.name, proto, self._facts, self._inputs, self.values, *key
                )
            self._bounds[key] = {name: np.nan_to_num(bound, nan=1) for name, bound in made.items()}
        return self._bounds[key]
