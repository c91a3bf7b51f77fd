"""Models that run in a moment, so that these tests spend their time on the harness."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save_conv(path, shape=(1, 3, 16, 16), output="y", scale=0.3, last="Relu"):
    """One convolution and an activation. Sides of `shape` may be names, to be fixed by --shape."""
    weights = np.random.default_rng(1).normal(0, scale, (8, 3, 3, 3)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "w"], ["sum"], "stem", pads=[1, 1, 1, 1]),
            helper.make_node(last, ["sum"], [output], "activation"),
        ],
        "conv",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, (1, 8, *shape[2:]))],
        [numpy_helper.from_array(weights, "w")],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return path
