"""Fourier transforms, as products with a constant matrix. Audio frames are short enough."""

from math import prod

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, Node, NodeError, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.linear import emit_product
from backend.ops.remap import Axis, emit_remap, emit_reshape, emit_transpose

LONGEST = 4096  # the matrix grows with the square of this
LIMIT = f"at most {LONGEST:,} points"


def _matrix(points: int, parts: int, inverse: bool, one_sided: bool) -> np.ndarray:
    """[input][its part][output][its part], where the parts are the real and the imaginary."""
    if not 0 < points <= LONGEST:
        raise NodeError(f"it takes {LIMIT}")
    halved = points // 2 + 1 if one_sided else points
    inputs, outputs = (halved, points) if inverse else (points, halved)
    turns = np.exp((2j if inverse else -2j) * np.pi * np.arange(points) / points).round(12)
    waves = turns.astype(np.complex64)[np.outer(np.arange(inputs), np.arange(outputs)) % points]
    if inverse:
        waves /= points
        waves[1 : (points + 1) // 2] *= 2  # each stands for its mirror image too
    both = np.stack([waves, 1j * waves][:parts], 1)
    return np.stack([both.real, both.imag][: 1 if inverse else 2], -1)


@reads("DFT", limits=f"{LIMIT}; an inverse must be one-sided")
def read_dft(node: Node) -> Tensor:
    source = node.float_input(0)
    along = node.argument("axis", 2, 1 if node.opset < 20 else -2) % source.rank
    inverse, one_sided = (bool(node.attributes.get(name)) for name in ("inverse", "onesided"))
    if inverse and not one_sided:  # in fp32, its result is not within ONNX's own tolerance
        raise NodeError("its inverse runs only with onesided")
    length, parts = source.shape[along], source.shape[-1]
    usual = 2 * (length - 1) if inverse else length
    matrix = _matrix(node.argument("dft_length", 1, usual), parts, inverse, one_sided)[:length]
    matrix = np.pad(matrix, [(0, length - len(matrix)), *[(0, 0)] * 3])
    outer, inner = prod(source.shape[:along]), prod(source.shape[along + 1 : -1])
    source = emit_reshape(node, source, (outer, length, inner, parts))
    rows = emit_reshape(
        node, emit_transpose(node, source, (0, 2, 1, 3)), (outer * inner, length * parts), -1
    )
    result = emit_product(node, rows, node.literal(matrix.reshape(length * parts, -1)))
    result = emit_reshape(node, result, (outer, inner, *matrix.shape[2:]))
    return emit_reshape(node, emit_transpose(node, result, (0, 2, 1, 3)), node.output.shape)


@reads("STFT", limits=LIMIT)
def read_stft(node: Node) -> Tensor:
    source, step, window = node.float_input(0), int(node.weights(1).item()), node.optional(2)
    (batch, length, parts), frames = (*source.shape, 1)[:3], node.output.shape[1]
    points = int(np.ravel(node.argument("frame_length", 3, window.size if window else length))[0])
    if step < 1 or points > length or (window and window.size != points):
        raise InvalidNodeError("its step, window and frame do not fit its signal")
    matrix = _matrix(points, parts, False, bool(node.attributes.get("onesided", 1)))
    axes = [(batch, length * parts), (frames, step * parts), (points, parts), (parts, 1)]
    # Frames overlap, so each axis is a step along all of the signal.
    framed = emit_remap(node, source, [Axis(n, 1, source.size, 0, by) for n, by in axes], 2)
    if window and window.value is not None:
        matrix = matrix * window.value.astype(np.float32).reshape(-1, 1, 1, 1)
    elif window:
        framed = emit_elementwise(
            node, Operation.MUL, framed, emit_reshape(node, window, (points, 1))
        )
    rows = emit_reshape(node, framed, (batch, frames, points * parts), -1)
    result = emit_product(node, rows, node.literal(matrix.reshape(points * parts, -1)))
    return emit_reshape(node, result, (batch, frames, *matrix.shape[2:]))
