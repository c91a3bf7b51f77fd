"""Chooses the axis along which an input's channels are stored."""

import onnx

# These leave each axis where it is.
KEEP_AXES = {"Cast", "Identity", "DequantizeLinear", "QuantizeLinear", "Add", "Sub", "Mul", "Div"}
KEEP_AXES |= {"Pad", "Slice", "Concat", "Clip", "Min", "Max"}


def nhwc_inputs(graph: onnx.GraphProto) -> set[str]:
    """Those that are transposed to NCHW. If their last axis holds the channels, nothing moves."""
    origins, found = {info.name: info.name for info in graph.input}, set()
    for node in graph.node:
        origin = next((origins[name] for name in node.input if name in origins), None)
        if origin and node.op_type in KEEP_AXES:
            origins.update(dict.fromkeys(node.output, origin))
        elif origin and any(a.name == "perm" and a.ints == [0, 3, 1, 2] for a in node.attribute):
            found.add(origin)
    return found
