"""Walk an ONNX graph once: infer shapes, fold constants, and read the other nodes into ops."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.errors import InputError
from backend.graph import Graph
from backend.ops import READERS
from backend.ops.base import Node, NodeError, Op
from backend.tensor import FLOAT, Tensor, constant

STANDARD_DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
MOST_ELEMENTS = 2**29  # in one tensor; kernels index with 32 bits
# Shape inference needs the values of shapes, axes and pads, never those of weights.
MOST_SHAPE_ELEMENTS = 64
# They need only their input's shape, so they are constant whatever it holds.
SHAPE_OPS = ("Shape", "Size")
NEVER_FOLDED = ("Random", "Bernoulli", "Multinomial", "If", "Loop", "Scan", "Sequence", "Optional")


def read_graph(model: onnx.ModelProto, inputs: Sequence[Tensor]) -> Graph:
    """The model's ops. If some nodes cannot run, the InputError lists them all."""
    walk = _Walk(model, inputs)
    faults: dict[str, list[str]] = {}
    for name, node in _needed_nodes(model.graph):
        try:
            walk.visit(name, node)
        except NodeError as error:
            kind = ".".join(filter(None, [node.domain, node.op_type]))
            faults.setdefault(f"{kind} ({error})" if str(error) else kind, []).append(name)
            walk.skip(node)
    if faults:
        lines = "".join(f"\n  {fault}: {', '.join(names)}" for fault, names in faults.items())
        raise InputError(f"it has unsupported ops, at these nodes:{lines}")
    outputs = {info.name: walk.tensor(info.name) for info in model.graph.output}
    for name, tensor in outputs.items():
        if tensor.dtype != FLOAT or not tensor.size:
            raise InputError(
                f"its output {name} is {tensor.dtype}{tensor.shape}; only float32 runs"
            )
    return Graph(tuple(inputs), tuple(walk.ops), outputs)


def _needed_nodes(graph: onnx.GraphProto) -> Iterator[tuple[str, onnx.NodeProto]]:
    """The nodes that the outputs depend on, in order, each with a name."""
    needed, kept = {info.name for info in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            kept.append((node.name or f"{node.op_type}:{node.output[0]}", node))
    return reversed(kept)


class _Walk:
    def __init__(self, model: onnx.ModelProto, inputs: Sequence[Tensor]) -> None:
        versions = [o.version for o in model.opset_import if o.domain in STANDARD_DOMAINS]
        self.opset = max(versions, default=0)
        if self.opset < OLDEST_OPSET:
            raise InputError(f"its opset is {self.opset}; export it with {OLDEST_OPSET} or later")
        self.ops: list[Op] = []
        self.tensors = {tensor.name: tensor for tensor in inputs}
        self.unknown: set[str] = set()  # made by nodes that cannot run
        self.used = {name for node in model.graph.node for name in node.input if name}
        self.used.update(info.name for info in model.graph.output)
        for proto in model.graph.initializer:
            try:
                self.tensors[proto.name] = constant(proto.name, numpy_helper.to_array(proto))
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"its weights {proto.name} are damaged: {error}") from None

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise InputError(f"nothing makes the tensor {name} before it is used")
        return self.tensors[name]

    def skip(self, node: onnx.NodeProto) -> None:
        self.unknown.update(filter(None, node.output))

    def visit(self, name: str, node: onnx.NodeProto) -> None:
        if node.domain not in STANDARD_DOMAINS or not onnx.defs.has(node.op_type, self.opset):
            raise NodeError
        if self.unknown.intersection(node.input):
            self._visit_without_shapes(node)
            return
        inputs = [self.tensor(source) if source else None for source in node.input]
        known = all(tensor.value is not None for tensor in inputs if tensor)
        if node.op_type in SHAPE_OPS or (known and not node.op_type.startswith(NEVER_FOLDED)):
            self._fold(node, inputs)
            return
        if node.op_type not in READERS:
            raise NodeError
        if self.used.intersection(node.output[1:]):
            raise NodeError("only its first output runs")
        attributes = {a.name: _attribute_value(a) for a in node.attribute}
        output = self._infer(node, inputs)
        if output is None:
            raise NodeError("its output's shape depends on the data")
        if not output.size:
            raise NodeError(f"its output {output.shape} is empty")
        view = Node(name, node.op_type, self.opset, attributes, inputs, output)
        READERS[node.op_type](view)
        self.ops += view.ops
        self.tensors[output.name] = view.ops[-1].output

    def _visit_without_shapes(self, node: onnx.NodeProto) -> None:
        """After a fault, go on by op type alone, so that one message lists every missing op."""
        fixed = [n in self.tensors and self.tensors[n].value is not None for n in node.input if n]
        if node.op_type in SHAPE_OPS or all(fixed):
            # Shape arithmetic would have been folded. Its values are not known any more.
            self.tensors.update({n: constant(n, np.zeros(0)) for n in node.output})
        elif node.op_type not in READERS:
            raise NodeError
        self.skip(node)

    def _infer(self, node: onnx.NodeProto, inputs: list[Tensor | None]) -> Tensor | None:
        """The node's first output, if its shape can be known."""
        given = {name: t for name, t in zip(node.input, inputs, strict=True) if t}
        types = {
            name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(t.dtype), t.shape)
            for name, t in given.items()
        }
        values = {
            name: numpy_helper.from_array(t.value, name)
            for name, t in given.items()
            if t.value is not None and t.size <= MOST_SHAPE_ELEMENTS
        }
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        opsets = [helper.make_opsetid("", self.opset)]
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, node, types, values, None, opsets
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise NodeError(f"it is not valid: {error}") from None
        result = found.get(node.output[0], onnx.TypeProto()).tensor_type
        if not result.HasField("shape") or not all(
            d.HasField("dim_value") for d in result.shape.dim
        ):
            return None
        shape = tuple(dim.dim_value for dim in result.shape.dim)
        if min(shape, default=0) < 0 or prod(shape) > MOST_ELEMENTS:
            raise NodeError(f"its output {shape} is negative, or over {MOST_ELEMENTS} elements")
        return Tensor(node.output[0], shape, helper.tensor_dtype_to_np_dtype(result.elem_type))

    def _fold(self, node: onnx.NodeProto, inputs: list[Tensor | None]) -> None:
        self._infer(node, inputs)  # refuses an invalid node or a huge result before it is made
        # A shape op's input needs no memory: every element is the same zero.
        feeds = {
            name: np.broadcast_to(np.zeros((), t.dtype), t.shape) if t.value is None else t.value
            for name, t in zip(node.input, inputs, strict=True)
            if t
        }
        try:
            values = _evaluate(node, feeds, self.opset)
        except Exception as error:  # the evaluator lets numpy's errors through, of any type
            raise NodeError(f"its constant result cannot be computed: {error}") from None
        for name, value in zip(node.output, values, strict=False):
            self.tensors[name] = constant(name, value)


def _evaluate(node: onnx.NodeProto, feeds: dict[str, np.ndarray], opset: int) -> list[np.ndarray]:
    # Most exported models have only these two, and are spared the evaluator's slow import.
    if node.op_type == "Identity":
        return list(feeds.values())
    if node.op_type == "Constant" and node.attribute[0].name == "value":
        return [numpy_helper.to_array(node.attribute[0].t)]
    from onnx.reference import ReferenceEvaluator

    untyped = helper.make_empty_tensor_value_info
    graph = helper.make_graph([node], "fold", [*map(untyped, feeds)], [*map(untyped, node.output)])
    with np.errstate(all="ignore"):
        return [np.asarray(v) for v in ReferenceEvaluator(graph, {"": opset}).run(None, feeds)]


def _attribute_value(attribute: onnx.AttributeProto) -> object:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value
