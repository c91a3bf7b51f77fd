"""All that a graph's outputs may be: a span of right values, and a bound on the error beyond it."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import onnx

from harness.accuracy.bounds import simulate
from harness.accuracy.cpu import Arrays, run_on_cpu
from harness.accuracy.exact import run_exactly
from harness.accuracy.quantized import SHIFT, rounding_depth, unrounded
from harness.accuracy.rounding import Arithmetic
from harness.accuracy.survey import TensorFacts

Span = tuple[np.ndarray, np.ndarray]  # the lowest and the highest
CODES = 256  # a value is scaled and offset to about this size before it is rounded


class Allowance:
    def __init__(
        self,
        name: str,
        proto: onnx.ModelProto,
        facts: Mapping[str, TensorFacts],
        inputs: Arrays,
        values: Arrays,
        weights: Arrays,
    ) -> None:
        """`values` are the graph's own outputs."""
        self._name, self._facts, self._weights = name, facts, weights
        self._unrounded = unrounded(proto, facts)
        self._proto, self._inputs, self._values = self._unrounded or proto, inputs, values
        self._runs: dict[Arithmetic, list[Arrays]] = {}

    @cached_property
    def inner_roundings(self) -> int:
        """How often in a row it rounds to codes that it then computes with."""
        return rounding_depth(self._proto.graph, self._facts)

    def spans(self, arithmetic: Arithmetic) -> dict[str, Span]:
        """Where each output may lie however its last roundings go. Empty if there are none."""
        if not self._unrounded:
            return {}
        low, _, high = self._shifted(arithmetic)
        return _between(low, high)

    def exact_spans(self, arithmetic: Arithmetic) -> dict[str, Span]:
        """The same, worked out in float64."""
        if not self._unrounded:
            return {}
        feeds = (self._feed(side * _reach(arithmetic)) for side in (-1, 1))
        return _between(*(run_exactly(self._name, self._proto, it, self._weights) for it in feeds))

    def steps(self, arithmetic: Arithmetic) -> dict[str, np.ndarray]:
        """How far apart the last roundings of two runs may put each output."""
        return {
            name: 2 * np.maximum(high - middle, middle - low)
            for name, (low, high) in self.spans(arithmetic).items()
            for middle in [self._shifted(arithmetic)[1][name]]
        }

    def bounds(self, arithmetic: Arithmetic, trials: int) -> dict[str, np.ndarray]:
        inputs, values = self._inputs, self._values
        if self._unrounded:
            inputs, values = self._feed(0), self._shifted(arithmetic)[1]
        graph = self._name, self._proto, self._facts
        return simulate(*graph, inputs, values, arithmetic, trials, self._weights)

    def _shifted(self, arithmetic: Arithmetic) -> list[Arrays]:
        if arithmetic not in self._runs:
            feeds = (self._feed(side * _reach(arithmetic)) for side in (-1, 0, 1))
            self._runs[arithmetic] = list(run_on_cpu(self._name, self._proto, feeds, self._weights))
        return self._runs[arithmetic]

    def _feed(self, shift: float) -> Arrays:
        return {**self._inputs, SHIFT: np.array(shift, np.float32)}


def _reach(arithmetic: Arithmetic) -> float:
    """How many steps a rounding may move a value."""
    return 0.5 + CODES * arithmetic.unit


def _between(low: Arrays, high: Arrays) -> dict[str, Span]:
    return {
        name: (np.minimum(low[name], high[name]), np.maximum(low[name], high[name]))
        for name in low
        if not np.array_equal(low[name], high[name])
    }
