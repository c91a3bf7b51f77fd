"""Tells labels from amounts. How far apart two classes' numbers are means nothing."""

from enum import IntEnum

import numpy as np
import onnx
from onnx import TensorProto

from harness.accuracy.cpu import Arrays
from harness.accuracy.exactness import EXACT, WHOLE_RESULTS

CHOOSING = {
    *("And", "ArgMax", "ArgMin", "Equal", "Greater", "GreaterOrEqual", "Hardmax", "IsInf"),
    *("IsNaN", "Less", "LessOrEqual", "Not", "Or", "Xor"),
}
# A label stays one through these, as when a mask is scaled to 255 or an index is split in two.
RELABELLING = EXACT | WHOLE_RESULTS | {
    *("Add", "Cast", "CastLike", "CumSum", "Div", "Mod", "Mul", "Resize", "ScatterElements"),
    *("ScatterND", "Sub", "Upsample"),
}  # fmt: skip
FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE)


class _Meaning(IntEnum):
    LABEL = 0
    STEPS = 1  # an amount in whole steps, as a pixel is
    REAL = 2


def label_outputs(proto: onnx.ModelProto, outputs: Arrays) -> set[str]:
    """Those of the outputs that hold class ids, masks or indices, in whatever type."""
    kinds, found = _kinds(proto.graph), set()
    for name, values in outputs.items():
        kind = kinds.get(name, _Meaning.REAL if values.dtype.kind == "f" else _Meaning.LABEL)
        if kind is _Meaning.STEPS:
            is_label = bool(np.isin(values, (-1, 0, 1)).all())  # as a rounded probability is
        else:
            is_label = kind is _Meaning.LABEL and not np.any(values % 1)
        if is_label:
            found.add(name)
    return found


def _kinds(graph: onnx.GraphProto) -> dict[str, _Meaning]:
    """Of each tensor that depends on the inputs."""
    stored = {tensor.name: tensor.data_type for tensor in graph.initializer}
    kinds = {
        port.name: _of_input(port.type.tensor_type.elem_type)
        for port in graph.input
        if port.name not in stored
    }
    for node in graph.node:
        op, fed = node.op_type, [kinds[name] for name in node.input if name in kinds]
        if not fed or op in ("Shape", "Size"):
            continue
        cast_to = next((a.i for a in node.attribute if a.name == "to"), TensorProto.FLOAT)
        is_embedding = op.startswith("Gather") and stored.get(node.input[0]) in FLOATS
        kind = max(fed) if op in RELABELLING and not is_embedding else _Meaning.REAL
        if op in CHOOSING or cast_to == TensorProto.BOOL:
            kind = _Meaning.LABEL
        elif op in WHOLE_RESULTS or cast_to not in FLOATS:
            kind = min(kind, _Meaning.STEPS)
        elif op in ("Div", "Mul") and kind is _Meaning.STEPS:  # scaled, they may be anything
            kind = _Meaning.REAL
        kinds.update(dict.fromkeys(node.output, kind))
        if op == "TopK":
            kinds[node.output[1]] = _Meaning.LABEL
    return kinds


def _of_input(element: int) -> _Meaning:
    if element in (TensorProto.UINT8, TensorProto.INT8):
        return _Meaning.STEPS
    return _Meaning.REAL if element in FLOATS else _Meaning.LABEL
