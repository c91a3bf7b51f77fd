"""Transposed convolution, as a convolution that makes each phase of the stride as channels."""

import numpy as np

from backend.ir.quantization import Quantized
from backend.ir.tensor import Tensor, ceil_div, pad_axis
from backend.ops.base import Node, NodeError, reads
from backend.ops.quantized_conv import conv_of
from backend.ops.remap import emit_layout, emit_reshape, emit_slice, emit_transpose
from backend.ops.window import Pair, Window, pair, read_window


@reads("ConvTranspose", limits="1D to 3D; constant weights")
def read_conv_transpose(node: Node) -> Tensor:
    source, weights, bias = node.float_input(0), node.weights_or_codes(1), node.constant(2)
    window, groups = read_window(node, weights.shape[2:]), node.attributes.get("group", 1)
    batch, channels = node.output.shape[:2]
    if weights.shape[0] != source.shape[1] or weights.shape[0] % groups:
        raise NodeError(f"its weights {weights.shape} do not fit its input {source.shape}")
    sizes, wanted = pair(source.shape[2:], 1), pair(node.output.shape[2:], 1)
    stride, phases = window.stride, window.stride[0] * window.stride[1]
    if isinstance(weights, Quantized):
        weights = _phase_codes(weights, window, groups)
    else:
        weights = _phase_weights(weights, window, groups)
    kernel = pair(weights.shape[2:], 1)

    # The convolution makes blocks of stride by stride pixels. Compute only the blocks that overlap
    # the wanted output, and crop the rest afterwards.
    crop = _crop(node, window, sizes, wanted)
    first = [crop[i] // stride[i] for i in (0, 1)]
    starts = [crop[i] % stride[i] for i in (0, 1)]
    high, wide = (ceil_div(starts[i] + wanted[i], stride[i]) for i in (0, 1))
    before = pair([kernel[i] - 1 - first[i] for i in (0, 1)], 0)
    after = pair([(high, wide)[i] + first[i] - sizes[i] for i in (0, 1)], 0)
    source = emit_layout(node, emit_reshape(node, source, (*source.shape[:2], *sizes)), 1)
    result = node.emit(
        conv_of(
            weights,
            inputs=[source],
            output=node.like(source, (batch, channels * phases, high, wide)),
            bias=np.repeat(np.zeros(channels, np.float32) if bias is None else bias, phases),
            window=Window(kernel, pad_before=before, pad_after=after),
            groups=groups,
        )
    )
    result = emit_reshape(node, result, (batch, channels, *stride, high, wide))
    result = emit_transpose(node, result, (0, 1, 4, 2, 5, 3))
    result = emit_reshape(node, result, (batch, channels, high * stride[0], wide * stride[1]), 1)
    parts = {2 + i: range(starts[i], starts[i] + wanted[i]) for i in (0, 1)}
    return emit_reshape(node, emit_slice(node, result, parts), node.output.shape)


def _phase_weights(weights: np.ndarray, window: Window, groups: int) -> np.ndarray:
    """From [input][output][y][x] to [output, phase y, phase x][input][y][x], flipped."""
    inputs, outputs = weights.shape[:2]
    (down, across), (step_y, step_x) = window.stride, window.dilation
    dense = np.zeros((inputs, outputs, *window.span), weights.dtype)
    dense[:, :, ::step_y, ::step_x] = weights.reshape(inputs, outputs, *window.kernel)
    dense = pad_axis(pad_axis(dense, 2, down), 3, across)
    high, wide = dense.shape[2] // down, dense.shape[3] // across
    split = dense.reshape(groups, inputs // groups, outputs, high, down, wide, across)
    flipped = split.transpose(0, 2, 4, 6, 1, 3, 5)[..., ::-1, ::-1]
    return flipped.reshape(-1, inputs // groups, high, wide)


def _phase_codes(weights: Quantized, window: Window, groups: int) -> np.ndarray | Quantized:
    """As _phase_weights. The taps that it adds get the code that stands for zero."""
    if weights.scales[0, 0].size > 1:
        return _phase_weights(weights.expanded(), window, groups)
    steps = _phase_weights(weights.steps(), window, groups)
    phases = window.stride[0] * window.stride[1]

    def of_each(factors: np.ndarray) -> np.ndarray:
        firsts = weights.spread(factors).reshape(*weights.shape[:2], -1)[:, :, :1]
        by_output = _phase_weights(firsts, Window(), groups).repeat(phases, 0)
        return np.broadcast_to(by_output, steps.shape)

    zeros = of_each(weights.zeros)
    return weights.with_elements((steps + zeros).astype(np.int8), of_each(weights.scales), zeros)


def _crop(node: Node, window: Window, sizes: Pair, wanted: Pair) -> Pair:
    """How much of the full result comes before the output."""
    mode = node.attributes.get("auto_pad", "NOTSET")
    if "output_shape" not in node.attributes and not mode.startswith("SAME"):
        return window.pad_before
    extra = pair(node.attributes.get("output_padding"), 0)
    totals = [
        max(0, window.stride[i] * (sizes[i] - 1) + extra[i] + window.span[i] - wanted[i])
        for i in (0, 1)
    ]
    return pair([total // 2 if mode == "SAME_UPPER" else ceil_div(total, 2) for total in totals], 0)
