"""Which tensors of a model are rounded, and which hang on a decision that rounding can flip."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import onnx

from backend.ir.tensor import LARGEST_HALF, SMALLEST_HALF
from harness.accuracy.composite import OWN, QUANTIZE
from harness.accuracy.survey import TensorFacts

# These only move or choose values.
EXACT = {
    *("Abs", "Concat", "DepthToSpace", "Dropout", "Expand", "Flatten", "Gather", "GlobalMaxPool"),
    *("Identity", "MaxPool", "Neg", "ReduceMax", "ReduceMin", "Relu", "Reshape", "Slice"),
    *("SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
    *("Clip", "Max", "Min", "Pad", "Where", "CenterCropPad", "GatherElements", "GatherND", "Trilu"),
    *("OneHot", "TopK"),
}
# On small whole numbers these are exact in half precision too. That matters for masks: noise in
# (1 - mask) would be multiplied by -1e38, and then excuse anything.
SCATTERS = {"Scatter", "ScatterElements", "ScatterND"}
EXACT_ON_WHOLE = (
    EXACT | SCATTERS | {"Add", "Cast", "CastLike", "CumSum", "Mul", "ReduceSum", "Sub", "Sum"}
)
RECURRENT = {"GRU", "LSTM", "RNN"}
WHOLE_RESULTS = {"Ceil", "Floor", "Round", "Sign"}
# Their results jump. So does any op's that turns floats into integers or booleans.
JUMPS = WHOLE_RESULTS | {"Hardmax", "Mod", "Shrink", "ThresholdedRelu"}
NEVER_FLIP = {"IsInf", "IsNaN", "Shape", "Size"}
# Near zero, these make much of a small error in the operand at this place.
STEEP = {"Div": 1, "Log": 0, "Pow": 0, "Reciprocal": 0, "ReduceLogSum": 0, "Sqrt": 0}


@dataclass
class Exactness:
    rounded: set[str] = field(default_factory=set)  # these add an error of their own
    decided: set[str] = field(default_factory=set)  # at or after a jump on inexact values
    deciding: set[str] = field(default_factory=set)  # the results of such jumps
    inexact: set[str] = field(default_factory=set)  # floats with an error, their own or handed down
    quantized: set[str] = field(default_factory=set)  # at or after a rounding to codes
    recurring: set[str] = field(default_factory=set)  # at or after a recurrence


def _results(graph: onnx.GraphProto) -> Iterator[tuple[onnx.NodeProto, str]]:
    """Of most nodes, the first output stands for all."""
    for node in graph.node:
        several = node.op_type in RECURRENT or node.op_type == "TopK"
        yield from ((node, name) for name in node.output[: None if several else 1])


def _jumps(node: onnx.NodeProto) -> bool:
    nearest = any(attribute.s == b"nearest" for attribute in node.attribute)
    return node.op_type in JUMPS or (node.op_type == "GridSample" and nearest)


def exactness(
    graph: onnx.GraphProto, facts: Mapping[str, TensorFacts], dithered: bool = False
) -> Exactness:
    """Where roundings to codes are `dithered`, they count as noise and not as decisions."""

    def is_float(name: str) -> bool:
        return name in facts and facts[name].dtype.kind == "f"

    def is_rounded_constant(name: str) -> bool:  # a mask's huge number is kept as it is
        known = facts[name]
        return not (known.varies or known.whole) and known.peak <= LARGEST_HALF

    inputs = (port.name for port in graph.input if is_float(port.name))
    found = Exactness({name for name in inputs if facts[name].varies and not facts[name].whole})
    inexact = found.inexact = set(found.rounded)
    for node, result in _results(graph):
        op = node.op_type
        if result not in facts or not facts[result].varies:
            continue
        if op in RECURRENT or found.recurring.intersection(node.input):
            found.recurring.update(filter(None, node.output))
        fed_inexact = bool(inexact.intersection(node.input))
        is_noise = result.startswith(OWN) or (dithered and op == QUANTIZE)
        jumps = op not in NEVER_FLIP and (_jumps(node) or not is_float(result)) and not is_noise
        if fed_inexact and jumps:
            found.deciding.add(result)
        fed_codes = dithered and bool(found.quantized.intersection(node.input))
        if op == QUANTIZE or found.quantized.intersection(node.input):
            found.quantized.update(node.output)
        decides = result in found.deciding or (fed_codes and jumps and op not in EXACT)
        if decides or found.decided.intersection(node.input):
            found.decided.update(filter(None, node.output))
        if not is_float(result):
            continue
        all_whole = all(facts[name].whole for name in (*node.input, result) if is_float(name))
        if op in WHOLE_RESULTS:
            exact = facts[result].whole
        elif fed_inexact:
            exact = op in EXACT and not any(map(is_rounded_constant, filter(is_float, node.input)))
        else:  # what it moves may be weights, such as embeddings, and those are stored rounded
            exact = all_whole and op in EXACT_ON_WHOLE
        if not exact:
            found.rounded.add(result)
        if not exact or (fed_inexact and op not in WHOLE_RESULTS):
            inexact.update(filter(is_float, node.output))
    return found


def fragile(graph: onnx.GraphProto, facts: Mapping[str, TensorFacts], found: Exactness) -> set[str]:
    """The tensors in which a value that becomes zero may matter far more than its size.

    One that a tiny epsilon keeps from zero is not among them: a runtime has to keep that.
    """
    epsilons = {n for n, it in facts.items() if not it.varies and 0 < it.peak < SMALLEST_HALF}
    for node in graph.node:
        if node.op_type in EXACT | {"Add", "Cast", "Sqrt"} and epsilons.intersection(node.input):
            epsilons.update(node.output)
    feeding: set[str] = set()
    for node in reversed(graph.node):
        decides = found.deciding.intersection(node.output) and node.op_type != QUANTIZE
        if decides or feeding.intersection(node.output):
            feeding.update(node.input)
        elif node.op_type in STEEP:
            feeding.add(node.input[STEEP[node.op_type]])
    return (feeding & found.rounded) - epsilons
