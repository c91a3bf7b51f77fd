"""Brings a model's own nodes to the opset in which their new neighbours are written."""

from collections.abc import Collection, Mapping, Sequence

import onnx
import onnx.version_converter
from onnx import helper

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.onnx_builder import IR_VERSION, OPSET, tensor_info

ASIDE = "vkbench.rewritten"  # the converter leaves other domains alone


def upgraded(
    nodes: Sequence[onnx.NodeProto], opset: int, new: Collection[str], tensors: Mapping[str, Tensor]
) -> onnx.GraphProto:
    """The nodes, and any constants that they now need. Those that make `new` tensors are done."""
    made = {name for node in nodes for name in node.output}
    given = {name for node in nodes for name in node.input if name} - made

    def infos(names: Collection[str]) -> list[onnx.ValueInfoProto]:
        return [tensor_info(n, tensors[n].dtype, tensors[n].shape) for n in sorted(names)]

    graph = helper.make_graph(nodes, "old", infos(given), [], value_info=infos(made & set(tensors)))
    for node in graph.node:
        node.domain = ASIDE if any(name in new for name in node.output) else ""
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(ASIDE, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    try:
        graph = onnx.version_converter.convert_version(model, OPSET).graph
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise InputError(
            f"its quantized or fused ops need opset {OPSET}, and its other nodes cannot be "
            f"converted from opset {opset}: {error}"
        ) from None
    for node in graph.node:
        node.ClearField("domain")
    return graph
