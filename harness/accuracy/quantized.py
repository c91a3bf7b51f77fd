"""What the judge needs to know of a model that rounds its activations to integer codes.

A value near the middle of two codes may round either way. At the end of a graph that moves a result
by one step and no more, so there the rounding is taken out, and a *span* of half a step to each
side is allowed. Further up, one such flip sets off others, which bounds.py simulates.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness.accuracy.composite import DEQUANTIZE, OWN, QUANTIZE
from harness.accuracy.exactness import EXACT
from harness.accuracy.survey import TensorFacts

Facts = Mapping[str, TensorFacts]

SHIFT = f"{OWN}shift"  # an input of an unrounded graph: the steps to add in place of each rounding
# No larger operand makes a result of these smaller, so a span keeps its ends through them.
RISING = EXACT - {"Abs", "Neg"} | {"Add", QUANTIZE, DEQUANTIZE}


def factor_shape(node: onnx.NodeProto, facts: Facts) -> tuple[int, ...] | None:
    """In which a node's scales broadcast to its values. None if they are for blocks."""
    settings = {attribute.name: attribute.i for attribute in node.attribute}
    rank = len(facts[node.input[0]].shape)
    if np.prod(facts[node.input[1]].shape) == 1:
        return ()
    if settings.get("block_size"):
        return None
    return (-1, *[1] * (rank - 1 - settings.get("axis", 1) % rank))


def rounding_depth(graph: onnx.GraphProto, facts: Facts) -> int:
    """The most times that a tensor is rounded to codes on any way through the graph."""
    depths: dict[str, int] = defaultdict(int)
    for node in graph.node:
        depth = max((depths[name] for name in node.input), default=0)
        if node.op_type == QUANTIZE and (made := facts.get(node.output[0])):
            depth += made.varies and bool(made.shape)  # a scalar is a dynamic zero point
        depths.update(dict.fromkeys(node.output, depth))
    return max(depths.values(), default=0)


def zero_points(proto: onnx.ModelProto) -> dict[str, int]:
    """For each tensor of codes that has one fixed zero point."""
    stored, found = {tensor.name: tensor for tensor in proto.graph.initializer}, dict[str, int]()
    for node in proto.graph.node:
        zero = stored.get(node.input[2]) if node.op_type == QUANTIZE and node.input[2:] else None
        if zero and np.prod(zero.dims) == 1:
            found[node.output[0]] = int(numpy_helper.to_array(zero).item())
        elif node.op_type in EXACT and node.input[0] in found:
            found.update(dict.fromkeys(node.output, found[node.input[0]]))
    return found


def unrounded(proto: onnx.ModelProto, facts: Facts) -> onnx.ModelProto | None:
    """The graph without its last roundings, if it ends in any. Their codes become floats."""
    if not (last := _last_roundings(proto.graph, facts)):
        return None
    copy = onnx.ModelProto()
    copy.CopyFrom(proto)
    graph = copy.graph
    del graph.node[:], graph.value_info[:]
    graph.input.append(helper.make_tensor_value_info(SHIFT, TensorProto.FLOAT, ()))
    for port in graph.output:
        port.ClearField("type")
    writer = _Unrounder(graph, facts)
    for node in proto.graph.node:
        if node.op_type == QUANTIZE and node.output[0] in last:
            writer.quantize(node)
        elif node.op_type == DEQUANTIZE and node.input[0] in writer.codes:
            writer.dequantize(node)
        elif writer.codes.intersection(node.input) and node.op_type in EXACT:
            writer.move(node)
        else:
            graph.node.append(node)
    return copy


def _last_roundings(graph: onnx.GraphProto, facts: Facts) -> set[str]:
    """The codes that reach the outputs only through rising ops."""
    hidden, last = set[str](), set[str]()
    for node in reversed(graph.node):
        op, result = node.op_type, node.output[0]
        if result not in facts or not facts[result].varies:
            continue
        rises = op in RISING and not hidden.intersection(node.output)
        rises &= len(node.output) == 1 or op == "Split"
        if op in (QUANTIZE, DEQUANTIZE):
            rises &= factor_shape(node, facts) is not None
            hidden.update(node.input[1:])
        if not rises or (op == "Add" and facts[result].dtype.kind != "f"):
            hidden.update(node.input)
        elif op == QUANTIZE:
            last.add(result)
    return last


class _Unrounder:
    def __init__(self, graph: onnx.GraphProto, facts: Facts) -> None:
        self._graph, self._facts = graph, facts
        self.codes: set[str] = set()  # those that are floats now

    def quantize(self, node: onnx.NodeProto) -> None:
        op, limits = self._op, np.iinfo(self._facts[node.output[0]].dtype)
        scale, zero = self._factors(node)
        steps = op("Add", op("Div", self._float(node.input[0]), scale), op("Add", zero, SHIFT))
        op("Min", op("Max", steps, self._number(limits.min)), self._number(limits.max))
        self._graph.node[-1].output[0] = node.output[0]
        self.codes.add(node.output[0])

    def dequantize(self, node: onnx.NodeProto) -> None:
        scale, zero = self._factors(node)
        values = self._op("Mul", self._op("Sub", node.input[0], zero), scale)
        if (dtype := self._facts[node.output[0]].dtype) != np.float32:
            self._op("Cast", values, to=helper.np_dtype_to_tensor_dtype(dtype))
        self._graph.node[-1].output[0] = node.output[0]

    def move(self, node: onnx.NodeProto) -> None:
        dtype = self._facts[node.output[0]].dtype
        inputs = [self._float(n) if n and self._facts[n].dtype == dtype else n for n in node.input]
        self._graph.node.append(node)
        self._graph.node[-1].input[:] = inputs
        self.codes.update(node.output)

    def _factors(self, node: onnx.NodeProto) -> tuple[str, str]:
        shape = self._number(factor_shape(node, self._facts), np.int64)
        given = [self._op("Reshape", self._float(name), shape) for name in node.input[1:] if name]
        return given[0], given[1] if given[1:] else self._number(0)

    def _float(self, name: str) -> str:
        is_float = name in self.codes or self._facts[name].dtype == np.float32
        return name if is_float else self._op("Cast", name, to=TensorProto.FLOAT)

    def _number(self, value: Any, dtype: type = np.float32) -> str:
        return self._op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def _op(self, kind: str, *inputs: str, **settings: Any) -> str:
        result = f"{OWN}unrounded/{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, inputs, [result], **settings))
        return result
