"""Chains of nodes that a dynamic quantizer writes, joined so that scales meet their codes early."""

from collections import Counter
from math import prod

import onnx
from onnx import TensorProto, helper

from backend.onnx_import.rewrites.site import MICROSOFT


def joined(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy, if it has such chains. The nodes that they no longer need stay in it, unread."""
    graph = model.graph
    makers = {name: node for node in graph.node if not node.domain for name in node.output}
    stored = {tensor.name: tensor for tensor in graph.initializer}
    readers = Counter(name for node in graph.node for name in node.input)
    readers.update(port.name for port in graph.output)

    def maker(name: str, *kinds: str) -> onnx.NodeProto | None:
        node = makers.get(name)
        return node if node and node.op_type in kinds and node.input else None

    def scaled_sums(node: onnx.NodeProto) -> list[onnx.NodeProto] | None:
        """Cast(MatMulInteger(a, b)) * (a's scale * b's), whose int32 sums half cannot hold."""
        if node.op_type != "Mul" or len(node.input) != 2:
            return None
        for floats, scale in (node.input, node.input[::-1]):
            cast, scales = maker(floats, "Cast"), maker(scale, "Mul")
            sums = cast and maker(cast.input[0], "MatMulInteger", "ConvInteger")
            dynamic = sums and maker(sums.input[0], "DynamicQuantizeLinear")
            if not (cast and scales and sums and dynamic and len(dynamic.output) == 3):
                continue
            others = [stored.get(name) for name in scales.input if name != dynamic.output[1]]
            if len(others) != 1 or not (other := others[0]) or other.data_type != TensorProto.FLOAT:
                continue
            # A convolution's several scales would lie along its rows, not along its channels.
            if len(other.dims) <= 1 and (sums.op_type != "ConvInteger" or prod(other.dims) == 1):
                inputs = [*sums.input[:2], dynamic.output[1], other.name, *sums.input[2:]]
                kind = f"{sums.op_type}ToFloat"
                whole = helper.make_node(kind, inputs, node.output, sums.name, domain=MICROSOFT)
                whole.attribute.extend(sums.attribute)
                return [whole]
        return None

    def looked_up(node: onnx.NodeProto) -> list[onnx.NodeProto] | None:
        """DequantizeLinear(Gather(table)), with one scale for the table."""
        if node.op_type != "DequantizeLinear" or len(node.input) < 2:
            return None
        rows, scale = maker(node.input[0], "Gather"), stored.get(node.input[1])
        if not (rows and scale and prod(scale.dims) == 1 and rows.input[0] in stored):
            return None
        if readers[node.input[0]] > 1:
            return None
        table, lookup = onnx.NodeProto(), onnx.NodeProto()
        table.CopyFrom(node)
        lookup.CopyFrom(rows)
        table.input[0], table.output[0] = rows.input[0], f"{node.output[0]}/table"
        lookup.input[0], lookup.output[0] = table.output[0], node.output[0]
        return None if table.output[0] in makers else [table, lookup]

    joins = [None if node.domain else scaled_sums(node) or looked_up(node) for node in graph.node]
    if not any(joins):
        return model
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.node[:]
    for node, parts in zip(graph.node, joins, strict=True):
        copy.graph.node.extend(parts or [node])
    return copy
