"""Runs an ONNX graph in float64, for when onnxruntime's own rounding may be what differs.

Each node goes to exact_ops.py if it is there, and otherwise to onnxruntime on its own.
"""

from collections import Counter
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.errors import InputError
from backend.onnx_import.weights import NIBBLES
from harness.accuracy.composite import DEQUANTIZE, QUANTIZE, unfolded
from harness.accuracy.cpu import NO_WEIGHTS, Arrays, run_on_cpu
from harness.accuracy.exact_ops import EXACT_OPS, NodeCall

Values = list[np.ndarray]


def run_exactly(
    name: str, proto: onnx.ModelProto, inputs: Arrays, weights: Arrays = NO_WEIGHTS
) -> Arrays:
    """The outputs, with floats as float64. `weights` are those that `proto` lacks."""
    proto = unfolded(proto)
    graph = proto.graph
    values = {t.name: numpy_helper.to_array(t) for t in graph.initializer if t.name not in weights}
    values |= {**weights, **inputs}
    readers = Counter(source for node in graph.node for source in node.input)
    readers.update(port.name for port in graph.output)
    varying = set(inputs)
    for node in graph.node:
        operands = {source: values[source] for source in node.input if source}
        if node.op_type not in ("Shape", "Size") and varying.intersection(operands):
            varying.update(filter(None, node.output))
            with np.errstate(all="ignore"):
                results = _in_double(name, proto, node, operands)
        else:  # a size such as floor(10 * 0.7) is right only in the model's own types
            results = _alone(name, proto, node, operands)
        values.update(zip(filter(None, node.output), results, strict=True))
        readers.subtract(node.input)
        for source in operands:
            if not readers[source]:
                del values[source]
    return {port.name: _floats_as(np.float64, values[port.name]) for port in graph.output}


def _in_double(name: str, proto: onnx.ModelProto, node: onnx.NodeProto, operands: Arrays) -> Values:
    if node.op_type == "Gather":  # spares a copy of a whole table of embeddings
        return _alone(name, proto, node, operands)
    doubles = {source: _floats_as(np.float64, array) for source, array in operands.items()}
    if node.op_type in EXACT_OPS and not any(node.output[1:]):
        opset = max(o.version for o in proto.opset_import if o.domain in ("", "ai.onnx"))
        call = NodeCall(node, doubles, opset)
        return [np.asarray(EXACT_OPS[node.op_type](call, *map(doubles.get, node.input)))]
    if node.op_type not in (QUANTIZE, DEQUANTIZE):
        with suppress(InputError):
            return _alone(name, proto, node, doubles)
    # It has no float64 kernel. Resize and its like round only a few times.
    singles = {source: _floats_as(np.float32, array) for source, array in operands.items()}
    return _alone(name, proto, node, singles)


def _alone(name: str, proto: onnx.ModelProto, node: onnx.NodeProto, operands: Arrays) -> Values:
    """One node on onnxruntime."""
    kinds = {source: helper.np_dtype_to_tensor_dtype(it.dtype) for source, it in operands.items()}
    fed = {source: it for source, it in operands.items() if kinds[source] not in NIBBLES}
    ports = [helper.make_tensor_value_info(n, kinds[n], it.shape) for n, it in fed.items()]
    stored = [numpy_helper.from_array(it, n) for n, it in operands.items() if n not in fed]
    outputs = [onnx.ValueInfoProto(name=output) for output in node.output if output]
    graph = helper.make_graph([node], "alone", ports, outputs, stored)
    model = helper.make_model(graph, ir_version=proto.ir_version, opset_imports=proto.opset_import)
    (results,) = run_on_cpu(name, model, [fed])
    return list(results.values())


def _floats_as(dtype: type, array: np.ndarray) -> np.ndarray:
    return np.asarray(array, dtype) if array.dtype.kind == "f" else np.asarray(array)
