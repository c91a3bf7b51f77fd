"""Walk an ONNX graph once: infer shapes, fold constants, and read the other nodes into ops."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import onnx
from onnx import numpy_helper

from backend.errors import InputError
from backend.ir.quantization import CODE_RANGES
from backend.ir.tensor import PORT_TYPES, Tensor, constant
from backend.onnx_import import rules as onnx_rules
from backend.onnx_import.pruning import Dependencies
from backend.onnx_import.weights import Weights
from backend.ops import READERS
from backend.ops.base import Node, NodeError, Op
from backend.ops.graph import Graph

STANDARD_DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
# These run as the nodes that the standard defines them by.
EXPANDED = (
    *("Attention", "Celu", "CenterCropPad", "Elu", "MeanVarianceNormalization", "Mish"),
    *("RotaryEmbedding", "Shrink", "Softsign", "Swish", "ThresholdedRelu"),
)
# Each op's first input of which it reads only the shape or type. The op can be folded even if
# that input, or a later one, is not constant.
NEEDS_NO_VALUES = {"Shape": 0, "Size": 0, "CastLike": 1}
NEVER_FOLDED = ("Random", "Bernoulli", "Multinomial", "If", "Loop", "Scan", "Sequence", "Optional")


def read_graph(model: onnx.ModelProto, weights: Weights, inputs: Sequence[Tensor]) -> Graph:
    """The model's ops. If some nodes cannot run, the InputError lists them all."""
    opset = max((o.version for o in model.opset_import if o.domain in STANDARD_DOMAINS), default=0)
    if opset < OLDEST_OPSET:
        raise InputError(f"its opset is {opset}; export it with {OLDEST_OPSET} or later")
    walk, wanted = _Walk(model.graph, weights, inputs), [info.name for info in model.graph.output]
    faults: dict[str, list[str]] = {}
    for node in walk.needed(model.graph.node, wanted):
        name = node.name or f"{node.op_type}:{next(filter(None, node.output))}"
        try:
            walk.visit(name, node, opset)
        except NodeError as error:
            kind = ".".join(filter(None, [node.domain, node.op_type]))
            faults.setdefault(f"{kind} ({error})" if str(error) else kind, []).append(name)
            walk.unknown.update(filter(None, node.output))
    if faults:
        lines = "".join(f"\n  {fault}: {', '.join(names)}" for fault, names in faults.items())
        raise InputError(f"it has unsupported ops, at these nodes:{lines}")
    outputs = {name: walk.tensor(name) for name in wanted}
    for name, tensor in outputs.items():
        if tensor.dtype.name not in PORT_TYPES or not tensor.size:
            raise InputError(f"its output {name} is empty or {tensor.dtype}, which does not run")
    return Graph(tuple(inputs), tuple(walk.ops), outputs, walk.known_as)


class _Walk:
    def __init__(self, graph: onnx.GraphProto, weights: Weights, inputs: Sequence[Tensor]) -> None:
        self.ops: list[Op] = []
        self.known_as = {tensor.name: tensor for tensor in inputs}
        self.unknown: set[str] = set()  # made by nodes that cannot run
        self._tensors = dict(self.known_as)
        self._used: set[str] = set()
        self._counter = count()
        if graph.sparse_initializer:
            raise InputError("it has sparse weights. Save it with dense ones")
        for proto in graph.initializer:
            try:
                name = proto.name
                value = weights[name] if name in weights else numpy_helper.to_array(proto)
                self._tensors[name] = constant(name, value)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"its weights {proto.name} are damaged: {error}") from None

    def needed(
        self, nodes: Sequence[onnx.NodeProto], outputs: Collection[str]
    ) -> list[onnx.NodeProto]:
        """Those of the nodes that the outputs depend on."""
        places, _ = Dependencies(nodes).of(outputs)
        kept = [nodes[at] for at in places]
        self._used.update(outputs, (name for node in kept for name in node.input if name))
        return kept

    def tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise InputError(f"nothing makes the tensor {name} before it is used")
        return self._tensors[name]

    def visit(self, name: str, node: onnx.NodeProto, opset: int) -> None:
        if node.domain not in STANDARD_DOMAINS or not onnx.defs.has(node.op_type, opset):
            raise NodeError
        foldable = not node.op_type.startswith(NEVER_FOLDED) and self._are_constant(
            node.input[: NEEDS_NO_VALUES.get(node.op_type)]
        )
        if not (foldable or node.op_type in READERS or node.op_type in EXPANDED):
            raise NodeError
        if self.unknown.intersection(node.input):
            # After a fault, go on by op type alone, so that one message lists every missing op.
            self.unknown.update(filter(None, node.output))
            if foldable:
                self._tensors.update({out: constant(out, np.zeros(0)) for out in node.output})
            return
        inputs = {source: self.tensor(source) for source in node.input if source}
        # This also refuses an invalid node, or a huge constant before it is made.
        outputs = onnx_rules.infer(node, inputs, opset)
        if foldable:
            values = onnx_rules.evaluate(node, inputs, opset)
            for out, value in zip(filter(None, node.output), values, strict=True):
                self._tensors[out] = constant(out, value)
        elif node.op_type in EXPANDED:
            body, body_opset = onnx_rules.expand(node, inputs, opset, f"\0{next(self._counter)}/")
            for inner in self.needed(body, self._used.intersection(node.output)):
                try:
                    self.visit(name, inner, body_opset)
                except NodeError as error:
                    raise NodeError(f"it needs {inner.op_type}: {error}".rstrip(": ")) from None
        else:
            self._read(name, node, opset, outputs)

    def _are_constant(self, names: Collection[str]) -> bool:
        known = [self._tensors.get(name) for name in names if name]
        return all(tensor is not None and tensor.value is not None for tensor in known)

    def _read(
        self, name: str, node: onnx.NodeProto, opset: int, found: list[Tensor | None]
    ) -> None:
        if node.op_type == "GroupNormalization":  # the library infers nothing for it
            found = [replace(self._tensors[node.input[0]], name=node.output[0], value=None)]
        if found[0] is None:
            raise NodeError("its shape, axes or sizes must be constants")
        outputs = [tensor for tensor in found if tensor]
        codes = CODE_RANGES if node.op_type == "QuantizeLinear" else ()
        for tensor in outputs:
            if tensor.dtype.name not in (*PORT_TYPES, "float64", *codes):
                raise NodeError(f"its output is {tensor.dtype}")
        if not any(tensor.size for tensor in outputs):
            raise NodeError("its output is empty")
        inputs = [self._tensors[source] if source else None for source in node.input]
        attributes = onnx_rules.attributes_of(node)
        view = Node(name, node.op_type, opset, attributes, inputs, outputs, self._counter)
        made = READERS[node.op_type](view)
        results = made if isinstance(made, list) else [made]
        if self._used.intersection(node.output[len(results) :]):
            raise NodeError("only its first output runs")
        self.ops += view.ops
        for output, result in zip(outputs, results, strict=False):
            self._tensors[output.name] = result = replace(result, dtype=output.dtype)
            if "\0" not in output.name:
                self.known_as.setdefault(result.name, replace(result, name=output.name))
