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
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.accuracy.composite import DEQUANTIZE, QUANTIZE
from harness.accuracy.exactness import EXACT, RECURRENT, SCATTERS, exactness, fragile
from harness.accuracy.quantized import factor_shape
from harness.accuracy.survey import TensorFacts

FLOAT = onnx.TensorProto.FLOAT

# Rounding to nearest errs by this share of the unit roundoff (rms, over a binade), and rounding
# toward zero loses this share on average.
ROUNDING_RMS = 0.42
TRUNCATION_MEAN = 0.72
# The wave turns by a few radians from one half-precision value to the next.
FREQUENCIES = (800, 1600)
# Kernels split long pooling sums: one after another, half additions stall after 2048 terms.
LONGEST_POOLING_RUN = 256
REFERENCE_UNIT = 2**-24
# A sum of n equal terms errs by about 0.15 n units. Below 32 terms the margin covers that.
STALL = (0.15 / ROUNDING_RMS) ** 2
SHORTEST_STALLING_RUN = 32
# Winograd's F(2x2, 3x3) multiplies each input of a window by a blend of all nine weights. Its
# products hold 25/9 of the squares of the direct ones, and each is rounded about four times.
BLENDED = 4 * 25 / 9
LEAST_BLENDED_CHANNELS = 5  # with fewer, it saves nothing
SHORTEST_SWINGING_KERNEL = 5  # rows. In a smaller one the margin covers the swing.
# Masks of -inf and the like have no finite square, and are left undisturbed.
HUGE = 1e15
COLLAPSE = 3  # a value may be zero if it is within this many roundings of the values that made it
# A dither's wave turns by this many radians a step. It is zero at zero, which codes hold exactly.
DITHER_FREQUENCIES = (20, 40)

PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
POOLS = {"AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"}
NORMS = {"ReduceL1", "ReduceL2", "ReduceSumSquare"}  # sums whose terms have one sign
CENTRING = {"GroupNormalization", "InstanceNormalization", "LayerNormalization"}
SUMS = {"Add", "Sub", "Sum", "Mean"}
# These add or subtract numbers of order 1 on the way, so their error does not vanish with y.
CANCELLING = {
    *("Celu", "Cos", "Elu", "Erf", "HardSigmoid", "Log", "LogSoftmax", "Selu", "Sigmoid", "Sin"),
    *("Softplus", "Tanh", "GroupNormalization", "InstanceNormalization", "LayerNormalization"),
    *("ReduceLogSum", "ReduceLogSumExp", "Acosh", "Asinh", "Atanh", "Sinh", *RECURRENT),
}
GATED = {"Gelu", "HardSwish", "Mish", "Swish"}  # x times a function of that kind
# Sums of terms of either sign, which have a rule each.
OTHER_SUMS = {"AffineGrid", "CumSum", "DFT", "Einsum", "GridSample", "STFT", *SCATTERS}
NOISE_CHANNELS = 32  # the independent errors that are mixed into a recurrence's gates at each step
SEVERAL_STEPS = 4  # roundings allowed to any other op


@dataclass(frozen=True)
class Arithmetic:
    unit: float  # the largest relative error of one rounding
    smallest: float  # values below this may be flushed to zero
    dither: float = 0  # in steps. Without one, only the rounding of floats flips a code.


def summed_terms(equation: str, shapes: list[tuple[int, ...]]) -> int:
    """In each output of an Einsum."""
    left, arrow, kept = equation.replace(" ", "").partition("->")
    sizes: dict[str, int] = {}
    for labels, shape in zip(left.split(","), shapes, strict=True):
        before, _, after = labels.partition("...")
        sizes.update(
            [*zip(before, shape, strict=False), *zip(after[::-1], shape[::-1], strict=False)]
        )
    kept = kept if arrow else "".join(label for label in sizes if left.count(label) == 1)
    return math.prod(size for label, size in sizes.items() if label not in kept)


class NoisyGraph:
    def __init__(
        self,
        proto: onnx.ModelProto,
        facts: Mapping[str, TensorFacts],
        arithmetic: Arithmetic,
        collapses: bool = False,
    ) -> None:
        self.proto = onnx.ModelProto()
        self.proto.CopyFrom(proto)
        self._graph, self._facts, self._arithmetic = self.proto.graph, facts, arithmetic
        del self._graph.node[:], self._graph.output[:]
        self._noisy: dict[str, str] = {}  # a tensor's name, to that of its disturbed copy
        self._sites: list[tuple[str, tuple[int, ...], float]] = []
        self._count = 0
        # Underflow, in the units of `size` before it is scaled by the unit roundoff.
        self._flush = (arithmetic.smallest / 3 / (ROUNDING_RMS * arithmetic.unit)) ** 2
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

    def _variance(self, node: onnx.NodeProto, square: str) -> tuple[str, int]:
        """The sum of the squares of the values that `node` rounds, and how many they are."""
        op, kind = self._op, node.op_type
        if kind in PRODUCTS or kind in POOLS:
            return self._accumulation(node, square)
        if kind in OTHER_SUMS:
            wander, steps = self._other_sum(node, square)
            return op("Mul", op("Add", square, wander), steps / 2 + 1), steps + 2
        if kind in NORMS:
            steps = self._pooling_run(self._terms(node)) + SEVERAL_STEPS
            return op("Mul", square, steps / 2), steps
        if kind in SUMS:
            for operand in node.input:
                square = op("Add", square, op("Mul", self._square(operand), 0.5))
            return square, 2
        if kind == "BatchNormalization":
            # Folded into a product and a sum, of which the constant is the result for x = 0.
            zeros = op("Sub", node.input[0], node.input[0])
            constant = self._like(node, zeros, *node.input[1:])
            constant = op("Cast", constant, to=FLOAT)
            return op("Mul", op("Add", square, op("Mul", constant, constant)), 3.0), 3
        if kind == "Resize" and any(a.name == "mode" and a.s != b"nearest" for a in node.attribute):
            square = op("Add", square, self._blended(node))
        if kind in CENTRING:
            square = op("Add", square, self._off_centre(node))
        if kind in CANCELLING:
            square = op("Add", square, 0.25)
        elif kind in GATED:
            square = op("Add", square, op("Mul", self._square(node.input[0]), 0.125))
        steps = 2 if kind == "Mul" else SEVERAL_STEPS
        return op("Mul", square, float(steps)), steps

    def _other_sum(self, node: onnx.NodeProto, square: str) -> tuple[str | float, int]:
        """About the square of a partial sum, and the number of terms."""
        op, kind, (x, *others) = self._op, node.op_type, node.input
        first, shape = self._facts[x], self._facts[node.output[0]].shape
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if kind == "Einsum":
            shapes = [self._facts[name].shape for name in node.input]
            wander = op("Mul", self._like(node, *map(self._square, node.input)), 1 / 3)
            return wander, summed_terms(attributes["equation"].decode(), shapes)
        if kind == "CumSum":
            return self._like(node, self._square(x), *others), self._pooling_run(max(shape))
        if kind == "GridSample":  # a coordinate is rounded in fp32, and then scaled to pixels
            slip = 2 * first.peak * max(first.shape[2:]) * REFERENCE_UNIT / self._arithmetic.unit
            blend = op("Abs", self._like(node, self._square(x), self._float(others[0])))
            return op("Add", blend, slip**2), SEVERAL_STEPS
        if kind in ("DFT", "STFT"):  # each bin sums the whole frame, so it errs like the loud ones
            frames = self._reshaped(square, (math.prod(shape[:-2]), 1, -1))
            level = op("Mul", op("GlobalMaxPool", frames), 1 / 32)
            level = op(
                "Add", op("Add", op("GlobalAveragePool", frames), level), op("Sub", frames, frames)
            )
            if kind == "STFT":
                return self._reshaped(level, shape), 2 * shape[-2]
            whole = op("GlobalAveragePool", self._reshaped(square, (1, 1, -1)))  # for another axis
            return self._reshaped(op("Add", level, whole), shape), max(*first.shape[1:], *shape[1:])
        if attributes.get("reduction") in (b"add", b"mean"):
            wander = self._like(node, self._square(x), others[0], self._square(others[1]))
            return wander, self._pooling_run(max(self._facts[others[0]].shape))
        return (first.peak**2, SEVERAL_STEPS) if kind == "AffineGrid" else (0.0, 0)

    def _blended(self, node: onnx.NodeProto) -> str:
        """What a resize blends may cancel, and its weights come from a rounded position."""
        op, rest = self._op, node.input[1:]
        squares = op("Abs", self._like(node, self._square(node.input[0]), *rest))
        slip = max(self._facts[node.input[0]].shape[2:], default=1) * REFERENCE_UNIT
        return op("Mul", squares, 0.25 + (slip / self._arithmetic.unit) ** 2 / SEVERAL_STEPS)

    def _off_centre(self, node: onnx.NodeProto) -> str:
        """A norm rounds its mean, in fp32, and then divides that error by a row's spread."""
        op, shape = self._op, self._facts[node.input[0]].shape
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        scale = self._square(node.input[1])
        if node.op_type == "LayerNormalization":
            count = math.prod(shape[: attributes.get("axis", -1)])
        else:
            count = shape[0] * attributes.get("num_groups", shape[1])
            scale = self._reshaped(scale, (-1, *[1] * len(shape[2:])))
        rows = self._reshaped(self._float(node.input[0]), (count, 1, -1))
        mean = op("GlobalAveragePool", rows)
        away = op("Sub", rows, mean)
        variance = op("GlobalAveragePool", op("Mul", away, away))
        ratio = op(
            "Div", op("Mul", mean, mean), op("Add", variance, attributes.get("epsilon", 1e-5))
        )
        ratio = op("Mul", ratio, (2 * REFERENCE_UNIT / self._arithmetic.unit) ** 2)
        return op("Mul", self._reshaped(op("Add", ratio, op("Sub", rows, rows)), shape), scale)

    def _pooling_run(self, terms: int) -> int:
        """The reference does not split its sum, so over a huge image it errs more than a kernel."""
        reference = int(terms * (REFERENCE_UNIT / self._arithmetic.unit) ** 2)
        return max(min(terms, LONGEST_POOLING_RUN), reference)

    def _accumulation(self, node: onnx.NodeProto, square: str) -> tuple[str, int]:
        """Each of K additions rounds a partial sum. Those run from the bias to y, and wander
        about that line by an amount that the sum of the squared terms decides."""
        op, terms = self._op, self._terms(node)
        x = self._square(node.input[0])
        if node.op_type in POOLS:
            wander = self._like(node, x, *node.input[1:])
            wander = op("Mul", wander, 1 / 3 if node.op_type == "ReduceSum" else 1 / 3 / terms)
            terms = self._pooling_run(terms)
        else:
            weights = self._square(node.input[1])
            if self._flush:  # a subnormal weight may be lost whole
                tiny = op("Cast", op("Less", weights, self._arithmetic.smallest**2), to=FLOAT)
                whole = 6 / (terms + 2) / (ROUNDING_RMS * self._arithmetic.unit) ** 2
                # From the plain weights again, so that only two copies are alive at once.
                plain, factor = self._float(node.input[1]), op("Add", op("Mul", tiny, whole), 1.0)
                weights = op("Mul", op("Mul", factor, plain), plain)
            biases = [self._square(name) for name in node.input[2:] if name]
            if self._may_blend(node):  # then even an input whose weight is zero leaves an error
                blend = op("Mul", op("GlobalAveragePool", weights), 6 * BLENDED / (terms + 2))
                weights = op("Add", weights, blend)
            wander = self._like(node, x, op("Mul", weights, 1 / 3), *biases)
            if terms >= SHORTEST_STALLING_RUN:
                # Like terms round the same way each time, so their error grows with their number
                # and not with its root. y^2 over the sum of squares counts them.
                alike = op("Div", square, op("Add", wander, 1e-30))
                stall = op("Mul", op("Mul", alike, alike), STALL / 9 / (terms / 2))
                wander = op("Add", wander, op("Mul", square, stall))
            if swing := self._swing(node):
                wander = op("Add", wander, swing)
        steps = terms + 2  # the products, and the store
        return op("Mul", op("Add", square, wander), steps / 2), steps

    def _swing(self, node: onnx.NodeProto) -> str | None:
        """On a smooth image, an edge filter's sum climbs through its upper rows and then falls
        back, much further than terms of random sign would take it."""
        shape = self._facts[node.input[1]].shape
        if node.op_type != "Conv" or len(shape) != 4 or shape[2] < SHORTEST_SWINGING_KERNEL:
            return None
        op, rows, squares = self._op, np.arange(shape[2])[:, None], []
        for share in (1 / 3, 2 / 3):
            weights = op("Mul", self._float(node.input[1]), rows < round(share * shape[2]))
            partial = self._like(node, self._float(node.input[0]), weights)
            squares.append(op("Mul", partial, partial))
        return op("Mul", op("Add", *squares), 1 / 3)

    def _may_blend(self, node: onnx.NodeProto) -> bool:
        shape = self._facts[node.input[1]].shape
        steps = (n for a in node.attribute if a.name in ("strides", "dilations") for n in a.ints)
        dense = node.op_type == "Conv" and set(steps) <= {1}
        return dense and shape[2:] == (3, 3) and shape[1] >= LEAST_BLENDED_CHANNELS

    def _terms(self, node: onnx.NodeProto) -> int:
        shapes = [self._facts[name].shape for name in node.input[:2] if name]
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        match node.op_type:
            case "Conv":
                return math.prod(shapes[1][1:])
            case "ConvTranspose":
                return shapes[1][0] // attributes.get("group", 1) * math.prod(shapes[1][2:])
            case "Gemm" | "MatMul":
                return shapes[0][0 if attributes.get("transA") else -1]
            case "AveragePool":
                return math.prod(attributes["kernel_shape"])
        return math.prod(shapes[0]) // math.prod(self._facts[node.output[0]].shape)

    def _like(self, node: onnx.NodeProto, *inputs: str) -> str:
        """The op of `node`, on other inputs."""
        result = self._op(node.op_type, *inputs)
        self._graph.node[-1].attribute.extend(node.attribute)
        for attribute in self._graph.node[-1].attribute:
            if attribute.name in ("alpha", "beta"):  # Gemm's factors, squared like its operands
                attribute.f **= 2
        return result

    def _float(self, tensor: str) -> str:
        name = self._noisy.get(tensor, tensor)
        return name if self._facts[tensor].dtype == np.float32 else self._op("Cast", name, to=FLOAT)

    def _reshaped(self, value: str, shape: tuple[int, ...]) -> str:
        sizes = self._op("Constant", value=numpy_helper.from_array(np.array(shape, np.int64)))
        return self._op("Reshape", value, sizes)

    def _as_type_of(self, tensor: str, value: str) -> str:
        kind = helper.np_dtype_to_tensor_dtype(self._facts[tensor].dtype)
        return value if kind == FLOAT else self._op("Cast", value, to=kind)

    def _square(self, tensor: str) -> str:
        x = self._float(tensor)
        return self._op("Mul", x, x)

    def _input(self, name: str, shape: tuple[int, ...]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, FLOAT, shape))
        return name

    def _op(self, kind: str, *operands: str | float | np.ndarray, **attributes: Any) -> str:
        self._count += 1
        result, names = f"vkbench/{self._count}", []
        for index, operand in enumerate(operands):
            if isinstance(operand, str):
                names.append(operand)
            else:
                names.append(f"{result}/{index}")
                constant = numpy_helper.from_array(np.array(operand, np.float32), names[-1])
                self._graph.initializer.append(constant)
        self._graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result
