"""Replaces ops that hide large inner values by the steps that ONNX defines them by."""

import onnx
import onnx.inliner
from onnx import helper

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
