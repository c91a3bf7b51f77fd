"""Walk an ONNX graph once: infer shapes, fold constants, and read the other nodes into ops."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import onnx
from onnx import numpy_helper

from backend.errors import InputError
from backend.ir.quantization import CODE_RANGES
from backend.ir.tensor import PORT_TYPES, Tensor, constant, is_past_int32
from backend.onnx_builder import OPSET
from backend.onnx_import import rules as onnx_rules
from backend.onnx_import.cutting import fewest_outputs, is_heavy
from backend.onnx_import.ports import Inputs
from backend.onnx_import.pruning import Dependencies
from backend.onnx_import.quantized import TAKES_CODES, fold_to_codes
from backend.onnx_import.refusals import Unsupported, refusal
from backend.onnx_import.rewrites import Rewriter, is_rewritten
from backend.onnx_import.rewrites.joins import joined
from backend.onnx_import.subgraphs import branch_nodes, defined_in, read_by, subgraphs
from backend.onnx_import.weights import Weights
from backend.ops import READERS
from backend.ops.base import InvalidNodeError, Node, NodeError, Op
from backend.ops.graph import Graph
from backend.ops.volumes import is_volume, read_volume

STANDARD_DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7  # before it, broadcasting followed other rules
# These run as the nodes that the standard defines them by.
EXPANDED = (
    *("Attention", "Celu", "CenterCropPad", "Elu", "MeanVarianceNormalization", "Mish"),
    *("RotaryEmbedding", "Shrink", "Softsign", "Swish", "ThresholdedRelu"),
)
# Each op's first input of which it reads only the shape or type. The op can be folded even if
# that input, or a later one, is not constant.
NEEDS_NO_VALUES = {"Shape": 0, "Size": 0, "EyeLike": 0, "CastLike": 1}
FROM_SIZES = ("ConstantOfShape", "Range")  # constants, once all their inputs are
NEVER_FOLDED = ("Random", "Bernoulli", "Multinomial", "If", "Loop", "Scan", "Sequence", "Optional")
# The size of their result, or the work that they do, depends on the data.
DATA_DEPENDENT = ("Compress", "If", "Loop", "NonMaxSuppression", "NonZero", "Unique")
NOT_FIXED = "its shape, axes or sizes must be constants"
_NOTHING = np.zeros(0)  # stands for a constant whose value cannot be known


def read_graph(
    model: onnx.ModelProto, weights: Weights, inputs: Inputs
) -> tuple[Graph, onnx.ModelProto, Weights]:
    """The model's ops, and its skeleton and weights in standard ONNX.

    If it cannot run, the InputError gives every reason.
    """
    wanted = [info.name for info in model.graph.output]
    model = joined(model)
    walk = Walk(model, weights, inputs, wanted)
    faults = [*inputs.faults, *walk.invalid[:1]]
    if switches := ", ".join(walk.switches):
        faults.append(
            f"a branch or a size in it depends on {switches}. Give that with --input FILE.npz"
        )
    if walk.unsupported or faults:
        raise refusal(walk.unsupported, faults, [] if faults else walk.before_tail(wanted))
    outputs = {name: walk.tensor(name).expanded() for name in wanted}
    for name, tensor in outputs.items():
        if tensor.dtype.name not in PORT_TYPES or not tensor.size:
            raise InputError(f"its output {name} is empty or {tensor.dtype}, which does not run")
    graph = Graph(tuple(inputs.tensors), tuple(walk.ops), outputs, walk.known_as)
    return graph, *walk.standard_form(model, weights)


class Walk:
    """Reads the nodes that the `wanted` tensors need."""

    def __init__(
        self, model: onnx.ModelProto, weights: Weights, inputs: Inputs, wanted: Collection[str]
    ) -> None:
        versions = (o.version for o in model.opset_import if o.domain in STANDARD_DOMAINS)
        graph, self._opset = model.graph, max(versions, default=0)
        if self._opset < OLDEST_OPSET:
            raise InputError(f"its opset is {self._opset}; export it with {OLDEST_OPSET} or later")
        self.ops: list[Op] = []
        self.nodes: list[onnx.NodeProto] = []  # with a branch in place of each If that is decided
        self.known_as = {tensor.name: tensor for tensor in inputs.tensors}
        self.unsupported: list[Unsupported] = []
        self.invalid: list[str] = []
        self.switches: dict[
            str, None
        ] = {}  # the inputs of one value that would fix a branch or a size
        self._unknown = set(inputs.unknown)  # and what is made by nodes that cannot run
        # The tensors that are computed from such inputs alone, each with those inputs.
        self._switched = {t.name: frozenset([t.name]) for t in inputs.tensors if t.size == 1}
        self._stopped_by_data = True  # so far, no node that could have run is unsupported
        self._names = defined_in(graph)
        self._tensors = dict(self.known_as)
        self._used: set[str] = set()
        self._counter = count()
        self._rewriter = Rewriter(self._names)
        self._makers: dict[str, str] = {}  # the name of each tensor's node
        if graph.sparse_initializer:
            raise InputError("it has sparse weights. Save it with dense ones")
        for proto in graph.initializer:
            try:
                name = proto.name
                value = weights[name] if name in weights else numpy_helper.to_array(proto)
                self._tensors[name] = constant(name, value)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"its weights {proto.name} are damaged: {error}") from None
        self._visit_all(self._needed(graph.node, wanted))

    def standard_form(
        self, model: onnx.ModelProto, weights: Weights
    ) -> tuple[onnx.ModelProto, Weights]:
        return self._rewriter.model(model, weights, self.nodes, self._opset, self._tensors)

    def before_tail(self, wanted: Sequence[str]) -> list[str]:
        """Where to cut the model, if all that cannot run comes after its real work."""
        tail = [node for node in self.nodes if self._unknown.intersection(node.output)]
        if not self._stopped_by_data and any(map(is_heavy, tail)):
            return []
        read = dict.fromkeys([*(name for node in tail for name in read_by(node)), *wanted])
        return fewest_outputs(self.nodes, filter(self._is_computed, read), self._is_computed)

    def _needed(
        self, nodes: Sequence[onnx.NodeProto], outputs: Collection[str]
    ) -> list[onnx.NodeProto]:
        """Those of the nodes that the outputs depend on."""
        places, _ = Dependencies(nodes).of(outputs)
        kept = [nodes[at] for at in places]
        self._used.update(outputs, (name for node in kept for name in read_by(node)))
        return kept

    def tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise InputError(f"nothing makes the tensor {name} before it is used")
        return self._tensors[name]

    def _visit_all(self, nodes: Sequence[onnx.NodeProto], by_type: bool = False) -> None:
        """`by_type` is for a subgraph, whose shapes are not known."""
        for node in nodes:
            name = node.name or f"{node.op_type}:{next(filter(None, node.output), '')}"
            if by_type:
                self._unknown.update(filter(None, node.input))
            was_reached = not self._unknown.intersection(node.input)
            try:
                if was_reached and node.op_type == "If" and self._take_branch(node):
                    continue
                self._visit(name, node, self._opset)
            except NodeError as error:
                self._note(name, node, error)
                self._unknown.update(filter(None, node.output))
                if was_reached and node.op_type not in DATA_DEPENDENT and str(error) != NOT_FIXED:
                    self._stopped_by_data = False
            if not by_type:
                self.nodes.append(node)
                self._makers.update(dict.fromkeys(node.output, name))
                if sources := self._switches_of(node.input):
                    self._switched.update(dict.fromkeys(node.output, sources))
            for graph in subgraphs(node):
                self._tensors.update(
                    {t.name: constant(t.name, _NOTHING) for t in graph.initializer}
                )
                self._visit_all(graph.node, by_type=True)

    def _note(self, name: str, node: onnx.NodeProto, error: NodeError) -> None:
        kind = ".".join(filter(None, [node.domain, node.op_type]))
        if isinstance(error, InvalidNodeError):
            known = (self._tensors[source] for source in node.input if source in self._tensors)
            shapes = " and ".join("x".join(map(str, it.shape)) or "a scalar" for it in known)
            self.invalid.append(f"its node {name} ({kind}) is not valid for {shapes}: {error}")
        else:
            self.unsupported.append(Unsupported(kind, name, str(error)))

    def _take_branch(self, node: onnx.NodeProto) -> bool:
        """False if the If waits for the value of an input."""
        if (condition := self.tensor(node.input[0]).value) is not None:
            nodes = branch_nodes(node, bool(condition.item()), self._names)
            self._visit_all(self._needed(nodes, self._used.intersection(node.output)))
            return True
        if not self._waits_for_switches(node.input):
            raise NodeError("its condition depends on the data")
        return False

    def _waits_for_switches(self, names: Sequence[str]) -> bool:
        """Whether these tensors are computed, and only from inputs of a single value."""
        sources = self._switches_of(names)
        self.switches.update(dict.fromkeys(sorted(sources)))
        return bool(sources)

    def _switches_of(self, names: Sequence[str]) -> frozenset[str]:
        each = [self._switched.get(name, frozenset()) for name in names if self._is_computed(name)]
        return frozenset().union(*each) if all(each) else frozenset()

    def _is_computed(self, name: str) -> bool:
        tensor = self._tensors.get(name)
        return tensor is not None and not tensor.is_constant and name not in self._unknown

    def _visit(self, name: str, node: onnx.NodeProto, opset: int) -> None:
        if node.op_type == "If":  # it cannot be decided yet
            self._unknown.update(filter(None, node.output))
            return
        if is_rewritten(node, opset):
            self._rewrite(name, node)
            return
        if node.domain not in STANDARD_DOMAINS or not onnx.defs.has(node.op_type, opset):
            raise NodeError
        foldable = not node.op_type.startswith(NEVER_FOLDED) and self._are_constant(
            node.input[: NEEDS_NO_VALUES.get(node.op_type)]
        )
        if not (foldable or node.op_type in READERS or node.op_type in (*EXPANDED, *FROM_SIZES)):
            raise NodeError
        if self._unknown.intersection(node.input):
            # After a fault, go on by op type alone, so that one message lists every missing op.
            self._unknown.update(filter(None, node.output))
            if foldable:
                self._tensors.update({out: constant(out, _NOTHING) for out in node.output})
            return
        inputs = {source: self.tensor(source) for source in node.input if source}
        # This also refuses an invalid node, or a huge constant before it is made.
        outputs = onnx_rules.infer(node, inputs, opset)
        if foldable and (kept := fold_to_codes(node, inputs, outputs[0], opset)):
            self._tensors[kept.name] = kept
        elif foldable:
            values = onnx_rules.evaluate(node, inputs, opset)
            for out, value in zip(filter(None, node.output), values, strict=True):
                self._tensors[out] = constant(out, value)
        elif node.op_type in EXPANDED:
            body, body_opset = onnx_rules.expand(node, inputs, opset, f"\0{next(self._counter)}/")
            for inner in self._needed(body, self._used.intersection(node.output)):
                try:
                    self._visit(name, inner, body_opset)
                except NodeError as error:
                    raise type(error)(f"it needs {inner.op_type}: {error}".rstrip(": ")) from None
            # A definition's constants may have an axis, which they lend to a scalar.
            for scalar in (it.name for it in outputs if it and not it.shape):
                if scalar in self._tensors:
                    self._tensors[scalar] = made = replace(self._tensors[scalar], shape=())
                    self.known_as[made.name] = replace(made, name=scalar)
        elif not any(outputs) and self._waits_for_switches(
            node.input[node.op_type not in FROM_SIZES :]
        ):
            self._unknown.update(filter(None, node.output))
        elif node.op_type in FROM_SIZES:
            raise NodeError(NOT_FIXED)
        else:
            self._read(name, node, opset, outputs)

    def _rewrite(self, name: str, node: onnx.NodeProto) -> None:
        if self._unknown.intersection(node.input):
            self._unknown.update(filter(None, node.output))
            return
        inputs = {source: self.tensor(source) for source in node.input if source}
        nodes, constants = self._rewriter.rewrite(name, node, inputs, self._used)
        self._tensors.update({key: constant(key, value) for key, value in constants.items()})
        for inner in nodes:
            # Codes are dequantized in the layer that makes them, which must not get this name.
            is_opening = inner.op_type == "DequantizeLinear" and inner.output[0] not in node.output
            owner = self._makers.get(inner.input[0], name) if is_opening else name
            self._visit(owner, inner, OPSET)

    def _are_constant(self, names: Collection[str]) -> bool:
        known = [self._tensors.get(name) for name in names if name]
        return all(tensor is not None and tensor.is_constant for tensor in known)

    def _read(
        self, name: str, node: onnx.NodeProto, opset: int, found: list[Tensor | None]
    ) -> None:
        if node.op_type == "GroupNormalization":  # the library infers nothing for it
            found = [replace(self._tensors[node.input[0]], name=node.output[0], value=None)]
        used = [at for at, output in enumerate(node.output) if output in self._used]
        if not any(found):
            raise NodeError(NOT_FIXED)
        outputs = [tensor for tensor in found if tensor]
        codes = CODE_RANGES if node.op_type == "QuantizeLinear" else ()
        for tensor in outputs:
            if tensor.dtype.name not in (*PORT_TYPES, "float64", *codes):
                raise NodeError(f"its output is {tensor.dtype}")
        if not any(tensor.size for tensor in outputs):
            too_small = "kernel_shape" in onnx_rules.attributes_of(node) or node.op_type == "Conv"
            raise (InvalidNodeError if too_small else NodeError)("its output is empty")
        inputs = [self._tensors[source] if source else None for source in node.input]
        as_codes = TAKES_CODES.get(node.op_type)
        inputs = [t.expanded() if t and at != as_codes else t for at, t in enumerate(inputs)]
        if any(
            t and t.value is not None and t.dtype.kind == "u" and is_past_int32(t.value)
            for t in inputs
        ):
            raise NodeError("a constant of it is past the kernels' 31 bits")
        attributes = onnx_rules.attributes_of(node)
        view = Node(name, node.op_type, opset, attributes, inputs, outputs, self._counter, used)
        made = read_volume(view) if is_volume(view) else READERS[node.op_type](view)
        results = [made] if isinstance(made, Tensor) else made
        if self._used.intersection(node.output[len(results) :]):
            raise NodeError("only its first output runs")
        self.ops += view.ops
        for output, result in zip(found, results, strict=False):
            if not (output and result):
                continue
            self._tensors[output.name] = result = replace(result, dtype=output.dtype)
            if "\0" not in output.name:
                self.known_as.setdefault(result.name, replace(result, name=output.name))
