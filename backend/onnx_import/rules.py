"""What the ONNX library knows about one node: its shapes, its value and its definition."""

import re
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, NodeError

MOST_ELEMENTS = 2**29  # in one tensor; kernels index with 32 bits
# Shape inference needs the values of shapes, axes and pads, never those of weights.
MOST_SHAPE_ELEMENTS = 64

Inputs = Mapping[str, Tensor]  # by the names that the node uses


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


def infer(node: onnx.NodeProto, inputs: Inputs, opset: int) -> list[Tensor | None]:
    """Each of the node's outputs, if its shape can be known."""
    types = {name: type_of(tensor) for name, tensor in inputs.items()}
    if node.op_type == "STFT" and node.input and inputs[node.input[0]].rank == 2:
        # torch's older exporter leaves out the last axis, and onnxruntime accepts that.
        types[node.input[0]].tensor_type.shape.dim.add(dim_value=1)
    values = {
        name: numpy_helper.from_array(value, name)
        for name, tensor in inputs.items()
        if tensor.size <= MOST_SHAPE_ELEMENTS and (value := tensor.expanded().value) is not None
    }
    schema, opsets = onnx.defs.get_schema(node.op_type, opset), [helper.make_opsetid("", opset)]
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, values, None, opsets)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise InvalidNodeError(" ".join(re.sub(r"\[\w+Error\]", "", str(error)).split())) from None
    return [_tensor_of(name, found.get(name, onnx.TypeProto()).tensor_type) for name in node.output]


def evaluate(node: onnx.NodeProto, inputs: Inputs, opset: int) -> list[np.ndarray]:
    """The outputs of a node that needs no more than the shape and type of what is not constant."""
    inputs = {name: tensor.expanded() for name, tensor in inputs.items()}
    feeds = {
        name: np.broadcast_to(np.zeros((), t.dtype), t.shape) if t.value is None else t.value
        for name, t in inputs.items()
    }
    # Most exported models have only these two, and are spared the evaluator's slow import.
    if node.op_type == "Identity":
        return list(feeds.values())
    if node.op_type == "Constant" and node.attribute[0].name == "value":
        return [numpy_helper.to_array(node.attribute[0].t)]
    from onnx.reference import ReferenceEvaluator

    untyped = helper.make_empty_tensor_value_info
    outputs = [untyped(name) for name in node.output if name]
    graph = helper.make_graph([node], "fold", [*map(untyped, feeds)], outputs)
    if node.op_type == "DequantizeLinear":
        opset = max(opset, 19)  # the evaluator has none of its earlier, narrower versions
    try:
        return [np.asarray(v) for v in ReferenceEvaluator(graph, {"": opset}).run(None, feeds)]
    except NotImplementedError:
        raise NodeError from None
    except Exception as error:  # the evaluator lets numpy's errors through, of any type
        raise InvalidNodeError(f"its constant result cannot be computed: {error}") from None


def expand(
    node: onnx.NodeProto, inputs: Inputs, opset: int, prefix: str
) -> tuple[list[onnx.NodeProto], int]:
    """The nodes by which the standard defines this one, and their opset."""
    schema: Any = onnx.defs.get_schema(node.op_type, opset)
    if versions := schema.context_dependent_function_opset_versions:
        types = [type_of(inputs[name]) if name else onnx.TypeProto() for name in node.input]
        text = schema.get_context_dependent_function_with_opset_version(
            _newest(versions, opset),
            node.SerializeToString(),
            [t.SerializeToString() for t in types],
        )
    else:
        text = schema.get_function_with_opset_version(
            _newest(schema.function_opset_versions, opset)
        )
    body = onnx.FunctionProto.FromString(text)
    names = {"": "", **dict.fromkeys(body.input, "")}
    names.update(zip(body.input, node.input, strict=False))
    names.update(
        (inner, outer) for inner, outer in zip(body.output, node.output, strict=False) if outer
    )
    given = {name: attribute.default_value for name, attribute in schema.attributes.items()}
    given.update((attribute.name, attribute) for attribute in node.attribute)
    for inner in body.node:
        for tensors in (inner.input, inner.output):
            tensors[:] = [names.get(name, prefix + name) for name in tensors]
        for attribute in [a for a in inner.attribute if a.ref_attr_name]:
            name, value = attribute.name, given[attribute.ref_attr_name]
            if value.type:
                attribute.CopyFrom(value)
                attribute.name = name
            else:
                inner.attribute.remove(attribute)
    return list(body.node), next((o.version for o in body.opset_import if not o.domain), opset)


def _newest(versions: list[int], opset: int) -> int:
    """Of an op's definitions, the one for this opset. Old ops were defined only later."""
    return max((version for version in versions if version <= opset), default=min(versions))


def type_of(tensor: Tensor) -> onnx.TypeProto:
    kind = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    return helper.make_tensor_type_proto(kind, tensor.shape)


def _tensor_of(name: str, kind: onnx.TypeProto.Tensor) -> Tensor | None:
    if not kind.HasField("shape") or not all(dim.HasField("dim_value") for dim in kind.shape.dim):
        return None
    shape = tuple(dim.dim_value for dim in kind.shape.dim)
    if min(shape, default=0) < 0 or prod(shape) > MOST_ELEMENTS:
        raise InvalidNodeError(
            f"its output {shape} is negative, or over {MOST_ELEMENTS:,} elements"
        )
    return Tensor(name, shape, helper.tensor_dtype_to_np_dtype(kind.elem_type))
