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
NIBBLES = (TensorProto.INT4, TensorProto.UINT4)  # an array gives each a byte


def take_weights(proto: onnx.ModelProto) -> tuple[onnx.ModelProto, Weights]:
    """The model without its large weights (a skeleton), and those weights. It ruins `proto`."""
    weights, graph = dict[str, np.ndarray](), proto.graph

    def taken(name: str, tensor: TensorProto) -> bool:
        if _is_kept_beside(tensor.data_type, prod(tensor.dims)):
            with suppress(ValueError):  # a damaged one stays in the graph, and is reported later
                weights[name] = numpy_helper.to_array(tensor)
                tensor.CopyFrom(stored(name, weights[name], weights))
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


def stored(name: str, array: np.ndarray, weights: dict[str, np.ndarray]) -> TensorProto:
    """A skeleton's initializer. If the array is large, that is hollow and it joins `weights`."""
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    if not _is_kept_beside(kind, array.size):
        return numpy_helper.from_array(array, name)
    weights[name] = array
    return TensorProto(
        name=name, data_type=kind, dims=array.shape, data_location=TensorProto.EXTERNAL
    )


def _is_kept_beside(kind: int, size: int) -> bool:
    return kind in (*PLAIN_TYPES, *NIBBLES) and size >= FEWEST_ELEMENTS


def filled(skeleton: onnx.ModelProto, weights: Weights) -> onnx.ModelProto:
    """The whole model again."""
    proto = onnx.ModelProto()
    proto.CopyFrom(skeleton)
    for tensor in proto.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    return proto


def with_weights_as_inputs(
    skeleton: onnx.ModelProto, weights: Weights
) -> tuple[onnx.ModelProto, Weights]:
    """And those to feed it. A runtime reads its inputs where they lie, but copies initializers.

    Weights of four bits cannot be fed, and are put back.
    """
    kinds = {name: helper.np_dtype_to_tensor_dtype(it.dtype) for name, it in weights.items()}
    proto = filled(skeleton, {name: weights[name] for name in kinds if kinds[name] in NIBBLES})
    weights = {name: weights[name] for name in kinds if kinds[name] not in NIBBLES}
    for listed in (proto.graph.initializer, proto.graph.input):
        for index in reversed([at for at, entry in enumerate(listed) if entry.name in weights]):
            del listed[index]
    proto.graph.input.extend(
        helper.make_tensor_value_info(name, kinds[name], it.shape) for name, it in weights.items()
    )
    return proto, weights
