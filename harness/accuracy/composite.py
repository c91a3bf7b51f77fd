"""Replaces ops that hide large inner values by the steps that ONNX defines them by."""

from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import helper, numpy_helper

OWN = "vkbench/"  # begins the name of each tensor that the judge adds
QUANTIZE, DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"
# Their inner values can be far larger than their results, and so can those values' errors.
COMPOSITE = {"Attention", "MeanVarianceNormalization"}


def unfolded(proto: onnx.ModelProto) -> onnx.ModelProto:
    if not (present := COMPOSITE.intersection(node.op_type for node in proto.graph.node)):
        return proto
    typed, functions = onnx.shape_inference.infer_shapes(proto), [("", op) for op in present]
    # The inliner needs each operand's type, and does not look for it among the initializers.
    typed.graph.value_info.extend(
        helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in typed.graph.initializer
    )
    return onnx.inliner.inline_selected_functions(typed, functions, inline_schema_functions=True)


def dynamic_steps(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """DynamicQuantizeLinear, with a node of its own for each of the three outputs."""
    at, nodes = f"{OWN}{node.output[0]}/", list[onnx.NodeProto]()
    given = dict(enumerate(node.output))
    scale, zero = given.get(1) or at + "scale", given.get(2) or at + "zero"

    def op(kind: str, *inputs: str, result: str = "", **settings: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [result or f"{at}{len(nodes)}"], **settings))
        return nodes[-1].output[0]

    def number(value: float) -> str:
        return op("Constant", value=numpy_helper.from_array(np.array(value, np.float32)))

    nothing = number(0)
    low = op("Min", op("ReduceMin", node.input[0], keepdims=0), nothing)
    span = op("Sub", op("Max", op("ReduceMax", node.input[0], keepdims=0), nothing), low)
    op("Where", op("Equal", span, nothing), number(1), op("Div", span, number(255)), result=scale)
    op(QUANTIZE, op("Neg", low), scale, result=zero)
    op(QUANTIZE, node.input[0], scale, zero, result=node.output[0], name=node.name)
    return nodes
