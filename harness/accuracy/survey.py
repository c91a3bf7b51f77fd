"""Finds the shape, type and range of a model's tensors, in one run on the CPU."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.accuracy.cpu import NO_WEIGHTS, Arrays, run_on_cpu

LARGEST_WHOLE = 2048  # half precision holds every whole number up to this


@dataclass(frozen=True)
class TensorFacts:
    shape: tuple[int, ...]
    dtype: np.dtype
    peak: float  # the largest magnitude
    whole: bool  # it holds only small whole numbers
    varies: bool  # with the inputs' values. What does not is worked out exactly, ahead of time.


def survey(
    name: str, proto: onnx.ModelProto, inputs: Arrays, weights: Arrays = NO_WEIGHTS
) -> dict[str, TensorFacts]:
    """Facts about each tensor that depends on the inputs, and each operand of such a tensor."""
    if not inputs:
        return {}
    probed = onnx.ModelProto()
    probed.CopyFrom(proto)
    graph = probed.graph
    del graph.node[:], graph.output[:]
    graph.initializer.extend(
        numpy_helper.from_array(np.array(value, np.int64), f"vkbench/{label}")
        for label, value in (("flat", [-1]), ("nothing", []))
    )
    varying = set(inputs)
    probes: dict[str, str] = {}

    def probe(tensor: str) -> None:
        if not tensor or tensor in probes:
            return
        # Only summaries leave the graph: all of a large model's tensors would not fit in memory.
        at = probes[tensor] = f"vkbench/{len(probes)}/"
        if tensor in weights:
            return
        graph.node.extend(
            [
                helper.make_node("Shape", [tensor], [at + "shape"]),
                helper.make_node("Reshape", [tensor, "vkbench/flat"], [at + "flat"]),
                helper.make_node("Gather", [at + "flat", "vkbench/nothing"], [at + "type"]),
                helper.make_node("Cast", [tensor], [at + "float"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Abs", [at + "float"], [at + "size"]),
                helper.make_node("ReduceMax", [at + "size"], [at + "peak"], keepdims=0),
                helper.make_node("Floor", [at + "size"], [at + "floor"]),
                helper.make_node("Sub", [at + "size", at + "floor"], [at + "fractions"]),
                helper.make_node("ReduceMax", [at + "fractions"], [at + "fraction"], keepdims=0),
            ]
        )
        summaries = ("shape", "type", "peak", "fraction")
        graph.output.extend(onnx.ValueInfoProto(name=at + summary) for summary in summaries)

    for tensor in inputs:
        probe(tensor)
    for node in proto.graph.node:
        graph.node.append(node)
        if node.op_type not in ("Shape", "Size") and varying.intersection(node.input):
            varying.update(filter(None, node.output))
            for tensor in (*node.input, *node.output):
                probe(tensor)

    (found,) = run_on_cpu(name, probed, [inputs], weights)
    return {
        tensor: _of_weights(weights[tensor])
        if tensor in weights
        else TensorFacts(
            tuple(found[at + "shape"].tolist()),
            found[at + "type"].dtype,
            float(found[at + "peak"]),
            bool(found[at + "fraction"] == 0 and found[at + "peak"] <= LARGEST_WHOLE),
            tensor in varying,
        )
        for tensor, at in probes.items()
    }


def _of_weights(array: np.ndarray) -> TensorFacts:
    """Works in parts, since one array may be most of the model, and a copy would double it."""
    peak = max(float(array.max()), -float(array.min()))
    parts = np.array_split(array.ravel(), 64)
    whole = peak <= LARGEST_WHOLE and all(np.array_equal(part, np.floor(part)) for part in parts)
    return TensorFacts(array.shape, array.dtype, peak, whole, varies=False)
