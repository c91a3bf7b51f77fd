"""Rewrites a model so that each node errs as it would in a given arithmetic.

After an inexact node, y becomes `y * keep + gain * size * (wave + offset)`:

- `size` is the standard deviation of the node's rounding error, element by element.
- `wave` is a pseudo-random function of y. Equal values err equally, as they do in real rounding,
  so errors on a flat image do not average away in later layers. Each channel of a product has a
  phase of its own, since two that nearly tie are different sums.
- `offset` is shared by a whole channel, like the error of its rounded weights.
- `keep` is just under 1 to model stores that round toward zero.

Three things are no small error. Before a jump, each value also errs on its own, which breaks ties.
Before a rounding to integer codes, a *dither* may move it by a share of a step.
And in a trial of *collapses*, what rounding may make zero is zero, and what it may make equal is.

The rewrite knows ONNX and nothing of the backend, so it cannot inherit the backend's faults.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from harness.accuracy.composite import DEQUANTIZE, QUANTIZE
from harness.accuracy.exactness import EXACT, RECURRENT, exactness, fragile
from harness.accuracy.graph_writer import FLOAT
from harness.accuracy.quantized import factor_shape
from harness.accuracy.rounding import (
    PRODUCTS,
    ROUNDING_RMS,
    SEVERAL_STEPS,
    Arithmetic,
    RoundingRules,
)
from harness.accuracy.survey import TensorFacts

TRUNCATION_MEAN = 0.72  # the share of the unit roundoff that rounding toward zero loses on average
# The wave turns by a few radians from one half-precision value to the next.
FREQUENCIES = (800, 1600)
# Masks of -inf and the like have no finite square, and are left undisturbed.
HUGE = 1e15
COLLAPSE = 3  # a value may be zero if it is within this many roundings of the values that made it
# A dither's wave turns by this many radians a step. It is zero at zero, which codes hold exactly.
DITHER_FREQUENCIES = (20, 40)

NOISE_CHANNELS = 32  # the independent errors that are mixed into a recurrence's gates at each step


class NoisyGraph(RoundingRules):
    def __init__(
        self,
        proto: onnx.ModelProto,
        facts: Mapping[str, TensorFacts],
        arithmetic: Arithmetic,
        collapses: bool = False,
    ) -> None:
        super().__init__(proto, facts, arithmetic)
        self._sites: list[tuple[str, tuple[int, ...], float]] = []
        self._keep = self._input("vkbench/keep", ())
        self._collapse = self._input("vkbench/collapse", ())
        self._nudges: dict[str, tuple[int, ...]] = {}
        self._dithers: list[str] = []

        self.exactness = exactness(proto.graph, facts, bool(arithmetic.dither))
        self.fragile = fragile(proto.graph, facts, self.exactness) if collapses else set()
        for port in proto.graph.input:
            if port.name in self.exactness.rounded:
                self._disturb(port.name, None)
        for original in proto.graph.node:
            node = onnx.NodeProto()
            node.CopyFrom(original)
            node.input[:] = [self._noisy.get(name, name) for name in node.input]
            if node.op_type in ("Sqrt", "Log"):  # noise must not push a variance below zero
                node.input[0] = self._op("Abs", node.input[0])
            if arithmetic.dither and node.op_type == QUANTIZE and self._varies(original.input[0]):
                node.input[0] = self._dithered(original)
            if node.op_type in RECURRENT and self.exactness.rounded.intersection(node.output):
                self._err_at_each_step(node, original)
            if self.exactness.deciding.intersection(node.output):
                self._decide(node, original)
            else:
                self._graph.node.append(node)
            for result in filter(self.exactness.rounded.__contains__, node.output):
                if not self._is_drowned(original):
                    self._disturb(result, None if node.op_type in EXACT else original)
        self.outputs = {o.name: self._noisy.get(o.name, o.name) for o in proto.graph.output}
        self._graph.output.extend(onnx.ValueInfoProto(name=n) for n in self.outputs.values())

    def controls(
        self, seed: int, gain: float, truncate: bool = False, collapse: bool = False
    ) -> dict[str, np.ndarray]:
        """The extra inputs of one trial."""
        random = np.random.default_rng(seed)
        amplitude = gain * ROUNDING_RMS * self._arithmetic.unit
        values: dict[str, Any] = {
            self._keep: 1 - truncate * TRUNCATION_MEAN * self._arithmetic.unit,
            self._collapse: collapse,
        }
        for site, shape, shared in self._sites:
            values[site + "/frequency"] = random.uniform(*FREQUENCIES)
            values[site + "/phase"] = random.uniform(0, 2 * math.pi, shape)
            values[site + "/wave"] = amplitude * math.sqrt(2)
            values[site + "/offset"] = amplitude * shared * random.standard_normal(shape)
        for nudge, shape in self._nudges.items():
            values[nudge] = 1 + amplitude * random.standard_normal(shape, np.float32)
        for site in self._dithers:
            values[site + "/frequency"] = random.uniform(*DITHER_FREQUENCIES)
            values[site + "/wave"] = gain * self._arithmetic.dither
        return {name: np.asarray(value, np.float32) for name, value in values.items()}

    def _varies(self, tensor: str) -> bool:
        return tensor in self._facts and self._facts[tensor].varies

    def _dithered(self, node: onnx.NodeProto) -> str:
        op, site = self._op, f"vkbench/dither{len(self._dithers)}"
        self._dithers.append(site)
        x, step = map(self._float, node.input[:2])
        shape = factor_shape(node, self._facts)
        step = op("ReduceMax", step, keepdims=0) if shape is None else self._reshaped(step, shape)
        wave = op("Sin", op("Mul", x, op("Div", self._input(site + "/frequency", ()), step)))
        if not self._facts[node.input[0]].peak < HUGE:
            wave = op("Where", op("IsNaN", wave), 0.0, wave)
        dither = op("Mul", wave, op("Mul", self._input(site + "/wave", ()), step))
        return self._as_type_of(node.input[0], op("Add", x, dither))

    def _is_drowned(self, node: onnx.NodeProto) -> bool:
        """Half holds the value of an 8-bit code to an eighth of a step, far less than a dither."""
        if not (self._arithmetic.dither and node.op_type == DEQUANTIZE):
            return False
        codes = node.input[0]
        return codes in self.exactness.quantized and self._facts[codes].dtype.itemsize == 1

    def _decide(self, node: onnx.NodeProto, original: onnx.NodeProto) -> None:
        op, (result, *_) = self._op, node.output
        first = next(name for name in original.input if name in self.exactness.inexact)
        nudge = self._nudge(self._facts[first].shape)
        nudged = self._as_type_of(first, op("Mul", self._float(first), nudge))
        node.input[list(original.input).index(first)] = nudged
        self._graph.node.append(node)
        if node.op_type == "Equal":  # noise makes equal values differ, never the reverse
            a, b = map(self._float, original.input)
            reach = op("Mul", op("Abs", a), 2 * COLLAPSE * self._arithmetic.unit)
            near = op("Less", op("Abs", op("Sub", a, b)), op("Mul", reach, self._collapse))
            self._noisy[result] = op("Or", result, near)

    def _nudge(self, shape: tuple[int, ...]) -> str:
        """Factors that are each one rounding away from 1."""
        nudge = self._input(f"vkbench/nudge{len(self._nudges)}", shape)
        self._nudges[nudge] = shape
        return nudge

    def _err_at_each_step(self, node: onnx.NodeProto, original: onnx.NodeProto) -> None:
        """Gives a recurrence more input channels, which bring the errors of its gates' sums. So
        its own dynamics decide whether they fade or grow. A part of them never changes."""
        op, (x, w, r, *_) = self._op, original.input
        (*times, width), (_, rows, hidden) = self._facts[x].shape, self._facts[r].shape
        peak = max(self._facts[name].peak for name in original.output[:2] if name)
        level = op("GlobalAveragePool", self._reshaped(self._square(x), (1, 1, -1)))
        given = op("Mul", op("MatMul", self._square(w), np.full((width, 1), width)), level)
        past = op(
            "MatMul", self._square(r), np.full((hidden, 1), hidden * min(peak, HUGE) ** 2 / 4)
        )
        size = op("Sqrt", op("Add", op("Add", given, past), float(SEVERAL_STEPS)))
        mixing = np.random.default_rng(0).normal(0, NOISE_CHANNELS**-0.5, (rows, NOISE_CHANNELS))
        lasting = op("Mul", op("Sub", self._nudge((NOISE_CHANNELS,)), 1.0), 0.25)
        noise = op("Add", op("Sub", self._nudge((*times, NOISE_CHANNELS)), 1.0), lasting)
        for place, more in enumerate((noise, op("Mul", size, mixing))):
            node.input[place] = op("Concat", node.input[place], self._as_type_of(x, more), axis=2)

    def _disturb(self, tensor: str, node: onnx.NodeProto | None) -> None:
        facts, op = self._facts[tensor], self._op
        y = self._float(tensor)
        square = op("Mul", y, y)
        variance, steps = self._variance(node, square) if node else (square, 1)
        rounding = variance
        if self._flush:
            # Each step may lose a subnormal, but no more can be lost than there is.
            everything = op("Mul", variance, 1 / (steps * self._arithmetic.unit**2))
            most = self._flush * steps
            lost = op("Sub", most, op("Relu", op("Sub", most, everything)))  # Min, in any opset
            variance = op("Add", variance, lost)

        shape: tuple[int, ...] = ()
        shared = 0.7
        if node and node.op_type in PRODUCTS:
            shared = 1.5
            convolution = node.op_type.startswith("Conv")
            shape = (
                (facts.shape[1],) + (1,) * len(facts.shape[2:]) if convolution else facts.shape[-1:]
            )
        site = f"vkbench/site{len(self._sites)}"
        self._sites.append((site, shape, shared / math.sqrt(steps)))

        angle = op("Mul", op("Log", op("Add", square, 1e-30)), self._input(site + "/frequency", ()))
        wave = op("Sin", op("Add", angle, self._input(site + "/phase", shape)))
        wave = op("Mul", wave, self._input(site + "/wave", ()))
        error = op(
            "Mul", op("Add", wave, self._input(site + "/offset", shape)), op("Sqrt", variance)
        )
        if not facts.peak < HUGE:
            error = op("Where", op("Less", op("Abs", error), math.inf), error, 0.0)
        noisy = op("Add", op("Mul", y, self._keep), error)
        if tensor in self.fragile and facts.peak < HUGE:
            reach = op("Mul", op("Sqrt", rounding), COLLAPSE * self._arithmetic.unit)
            reach = op("Mul", op("Add", reach, self._arithmetic.smallest), self._collapse)
            noisy = op(
                "Mul", noisy, op("Cast", op("Not", op("Less", op("Abs", y), reach)), to=FLOAT)
            )
        self._noisy[tensor] = self._as_type_of(tensor, noisy)
