"""How large each kind of node's rounding error is, as nodes that work it out for each element."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from harness.accuracy.exactness import RECURRENT, SCATTERS
from harness.accuracy.graph_writer import FLOAT, GraphWriter
from harness.accuracy.survey import TensorFacts

ROUNDING_RMS = 0.42  # rounding to nearest errs by this share of the unit roundoff, over a binade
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


class RoundingRules(GraphWriter):
    def __init__(
        self, proto: onnx.ModelProto, facts: Mapping[str, TensorFacts], arithmetic: Arithmetic
    ) -> None:
        super().__init__(proto, facts)
        self._arithmetic = arithmetic
        # Underflow, in the units of `size` before it is scaled by the unit roundoff.
        self._flush = (arithmetic.smallest / 3 / (ROUNDING_RMS * arithmetic.unit)) ** 2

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
