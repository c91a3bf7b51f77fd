"""Rewrites quantized and fused nodes to standard ONNX, in the one form that the rest knows.

In that form DequantizeLinear takes stored codes straight into a float op, and activations pass
through QuantizeLinear and DequantizeLinear.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper

from backend.ir.tensor import Tensor
from backend.onnx_builder import IR_VERSION, OPSET
from backend.onnx_import.pruning import Dependencies
from backend.onnx_import.rewrites import attention, blocked, fused, integer, norms  # noqa: F401
from backend.onnx_import.rewrites.site import REWRITES, Site
from backend.onnx_import.rewrites.upgrade import upgraded
from backend.onnx_import.weights import Weights, stored
from backend.ops.base import NodeError

# The part of a rewritten node that keeps its name in the new graph, best first.
MAIN_OPS = ("Conv", "Gemm", "MatMul", "LayerNormalization", "Gather")
LAYER_NORM_OPSET = 17
# The standard ops among them.
REWRITTEN = ("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul")


def is_rewritten(node: onnx.NodeProto, opset: int) -> bool:
    is_standard = node.op_type == "LayerNormalization" and opset >= LAYER_NORM_OPSET
    return (node.domain, node.op_type) in REWRITES and not is_standard


class Rewriter:
    """Rewrites nodes one by one as their shapes become known, and then writes the new model."""

    def __init__(self, names: Collection[str]) -> None:
        """`names` are those of the model's tensors."""
        self._replacements: dict[tuple[str, ...], list[onnx.NodeProto]] = {}  # by outputs
        self._constants: dict[str, np.ndarray] = {}
        self._names = Counter(names)
        self._shared: dict[bytes, str] = {}

    def rewrite(
        self, name: str, node: onnx.NodeProto, tensors: Mapping[str, Tensor], used: set[str]
    ) -> tuple[list[onnx.NodeProto], dict[str, np.ndarray]]:
        """Nodes of opset 21 that make the node's `used` outputs, and their new constants."""
        site = Site(name, node, tensors, self._new_name)
        made = REWRITES[node.domain, node.op_type](site)
        results = dict(zip(node.output, made if isinstance(made, list) else [made], strict=False))
        names, makers = {}, Dependencies(site.nodes).makers
        wanted = [output for output in node.output if output in used]
        for output in wanted:
            if (result := results.get(output)) is None:
                raise NodeError(f"its output {output} does not run")
            names[result if result in makers else site.op("Identity", result)] = output
        nodes = []
        for inner in (site.nodes[at] for at in Dependencies(site.nodes).of(names)[0]):
            inner.input[:] = [names.get(source, source) for source in inner.input]
            inner.output[:] = [names.get(output, output) for output in inner.output]
            if inner.output[0] not in wanted and (twin := self._twin(inner)):
                names[inner.output[0]] = twin
            else:
                nodes.append(inner)
        main = (inner for kind in MAIN_OPS for inner in nodes if inner.op_type == kind)
        floats = [inner for inner in nodes if inner.op_type != "QuantizeLinear"]
        next(main, (floats or nodes)[-1]).name = name
        self._replacements[tuple(node.output)] = nodes
        self._constants |= site.constants
        return nodes, site.constants

    def model(
        self,
        proto: onnx.ModelProto,
        weights: Weights,
        nodes: Sequence[onnx.NodeProto],
        opset: int,
        tensors: Mapping[str, Tensor],
    ) -> tuple[onnx.ModelProto, Weights]:
        """The skeleton and weights of a model with these nodes, rewritten."""
        if not self._replacements:
            return proto, weights
        old = proto.graph
        nodes = [
            new for node in nodes for new in self._replacements.get(tuple(node.output), [node])
        ]
        graph = helper.make_graph(nodes, old.name, [], old.output)
        if opset < OPSET:
            new = {out for all_ in self._replacements.values() for n in all_ for out in n.output}
            converted, opset = upgraded(nodes, opset, new, tensors), OPSET
            graph = helper.make_graph(
                converted.node, old.name, [], old.output, converted.initializer
            )
        read = {name for node in graph.node for name in node.input} | {o.name for o in old.output}
        fixed = {tensor.name for tensor in old.initializer}
        graph.input.extend(port for port in old.input if port.name not in fixed)
        graph.initializer.extend(tensor for tensor in old.initializer if tensor.name in read)
        kept = {name: array for name, array in weights.items() if name in read}
        constants = self._constants.items()
        graph.initializer.extend(stored(name, it, kept) for name, it in constants if name in read)
        opsets, version = [helper.make_opsetid("", opset)], max(proto.ir_version, IR_VERSION)
        return helper.make_model(graph, opset_imports=opsets, ir_version=version), kept

    def _twin(self, node: onnx.NodeProto) -> str | None:
        """Several products often read the same codes, which are then dequantized only once."""
        if node.op_type != "DequantizeLinear":
            return None
        key = onnx.NodeProto(input=node.input, attribute=node.attribute).SerializeToString()
        first = self._shared.setdefault(key, node.output[0])
        return None if first == node.output[0] else first

    def _new_name(self, stem: str) -> str:
        name = stem
        while name in self._names:
            self._names[stem] += 1
            name = f"{stem}_{self._names[stem]}"
        self._names[name] = 1
        return name
