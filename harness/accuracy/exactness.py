"""Which tensors of a model are rounded, and which hang on a decision that rounding can flip."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import onnx

from harness.accuracy.survey import TensorFacts

# These only move or choose values.
EXACT = {
    *("Abs", "Concat", "DepthToSpace", "Dropout", "Expand", "Flatten", "Gather", "GlobalMaxPool"),
    *("Identity", "MaxPool", "Neg", "ReduceMax", "ReduceMin", "Relu", "Reshape", "Slice"),
    *("SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
    *("Clip", "Max", "Min", "Pad", "Where", "CenterCropPad", "GatherElements", "GatherND", "Trilu"),
}
# On small whole numbers these are exact in half precision too. That matters for masks: noise in
# (1 - mask) would be multiplied by -1e38, and then excuse anything.
EXACT_ON_WHOLE = EXACT | {"Add", "Cast", "CastLike", "Mul", "ReduceSum", "Sub", "Sum"}
WHOLE_RESULTS = {"Ceil", "Floor", "Round", "Sign"}
RANKINGS = {"ArgMax", "ArgMin"}
# Their results jump. So does any op's that turns floats into integers or booleans.
JUMPS = WHOLE_RESULTS | {"Hardmax", "Mod", "Shrink", "ThresholdedRelu"}
NEVER_FLIP = {"IsInf", "IsNaN", "Shape", "Size"}


@dataclass
class Exactness:
    rounded: set[str] = field(default_factory=set)  # these add an error of their own
    decided: set[str] = field(default_factory=set)  # at or after a jump on inexact values
    ranked: set[str] = field(default_factory=set)  # integers at or after an ArgMax of such values


def exactness(graph: onnx.GraphProto, facts: Mapping[str, TensorFacts]) -> Exactness:
    def is_float(name: str) -> bool:
        return name in facts and facts[name].dtype.kind == "f"

    inputs = (port.name for port in graph.input if is_float(port.name))
    found = Exactness({name for name in inputs if facts[name].varies and not facts[name].whole})
    inexact = set(found.rounded)  # floats with an error, their own or one handed down
    for node in graph.node:
        op, result = node.op_type, node.output[0]
        if result not in facts or not facts[result].varies:
            continue
        fed_inexact = bool(inexact.intersection(node.input))
        if found.decided.intersection(node.input) or (
            fed_inexact and op not in NEVER_FLIP and (op in JUMPS or not is_float(result))
        ):
            found.decided.update(node.output)
        if not is_float(result):
            if (op in RANKINGS and fed_inexact) or found.ranked.intersection(node.input):
                found.ranked.update(node.output)
            continue
        all_whole = all(facts[name].whole for name in (*node.input, result) if is_float(name))
        if op in WHOLE_RESULTS:
            exact = facts[result].whole
        elif fed_inexact:
            exact = op in EXACT
        else:  # what it moves may be weights, such as embeddings, and those are stored rounded
            exact = all_whole and op in EXACT_ON_WHOLE
        if not exact:
            found.rounded.add(result)
        if not exact or (fed_inexact and op not in WHOLE_RESULTS):
            inexact.update(node.output)
    return found
