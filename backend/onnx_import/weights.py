"""Keeps a model's large weights beside its graph, so that copying the graph does not copy them."""

from collections.abc import Mapping
from contextlib import suppress
from math import prod

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, np.ndarray]

# Smaller constants stay in the graph, where shape inference can read them.
FEWEST_ELEMENTS = 4096
PLAIN_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT8, TensorProto.UINT8)


def take_weights(proto: onnx.ModelProto) -> tuple[onnx.ModelProto, Weights]:
    """The model without its large weights (a skeleton), and those weights. It ruins `proto`."""
    weights, graph = {}, proto.graph

    def taken(name: str, tensor: TensorProto) -> bool:
        if tensor.data_type in PLAIN_TYPES and prod(tensor.dims) >= FEWEST_ELEMENTS:
            with suppress(ValueError):  # a damaged one stays in the graph, and is reported later
                weights[name] = numpy_helper.to_array(tensor)
                hollow = {"dims": tensor.dims, "data_location": TensorProto.EXTERNAL}
                tensor.CopyFrom(TensorProto(name=name, data_type=tensor.data_type, **hollow))
                return True
        return False

    for tensor in graph.initializer:
        taken(tensor.name, tensor)
    # Some exporters write every weight as a node. Before IR version 4 it has to stay one.
    for index, node in reversed(list(enumerate(graph.node))):
        is_constant = (node.domain, node.op_type, len(node.attribute)) == ("", "Constant", 1)
        if is_constant and proto.ir_version >= 4 and taken(node.output[0], node.attribute[0].t):
            graph.initializer.append(node.attribute[0].t)
            del graph.node[index]
    # A fresh copy, since protobuf keeps a cleared field's memory until its message is freed.
    return onnx.ModelProto.FromString(proto.SerializeToString()), weights


def filled(skeleton: onnx.ModelProto, weights: Weights) -> onnx.ModelProto:
    """The whole model again."""
    proto = onnx.ModelProto()
    proto.CopyFrom(skeleton)
    for tensor in proto.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    return proto


def with_weights_as_inputs(skeleton: onnx.ModelProto, weights: Weights) -> onnx.ModelProto:
    """A runtime reads its inputs where they lie, but makes its own copies of initializers."""
    proto = onnx.ModelProto()
    proto.CopyFrom(skeleton)
    for listed in (proto.graph.initializer, proto.graph.input):
        for index in reversed([at for at, entry in enumerate(listed) if entry.name in weights]):
            del listed[index]
    proto.graph.input.extend(
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in weights.items()
    )
    return proto
