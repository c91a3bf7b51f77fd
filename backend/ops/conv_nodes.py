"""The Conv node, with weights that are floats or codes."""

import numpy as np

from backend.ir.quantization import reshaped
from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, Node, reads
from backend.ops.quantized_conv import conv_of
from backend.ops.remap import emit_layout
from backend.ops.window import read_window


@reads("Conv", limits="1D to 3D; constant weights")
def read_conv(node: Node) -> Tensor:
    weights, bias = node.weights_or_codes(1), node.constant(2)
    window = read_window(node, weights.shape[2:])
    source, groups = node.float_input(0), node.attributes.get("group", 1)
    outputs = weights.shape[0]
    if bias is None:
        bias = np.zeros(outputs, np.float32)
    if weights.shape[1] * groups != source.shape[1] or outputs % groups or bias.shape != (outputs,):
        raise InvalidNodeError(
            f"its weights {weights.shape} or bias do not fit its input {source.shape}"
        )
    source = emit_layout(node, source, 1)
    return node.emit(
        conv_of(
            reshaped(weights, (*weights.shape[:2], *window.kernel)),
            inputs=[source],
            output=node.like(source, node.output.shape),
            bias=bias,
            window=window,
            groups=groups,
        )
    )
