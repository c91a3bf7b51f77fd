"""The sliding window of a convolution or a pool."""

from collections.abc import Sequence
from dataclasses import dataclass

from backend.ir.tensor import ceil_div
from backend.ops.base import Node, NodeError

Pair = tuple[int, int]  # height, width


@dataclass(frozen=True)
class Window:
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pad_before: Pair = (0, 0)
    pad_after: Pair = (0, 0)

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    @property
    def span(self) -> Pair:
        (high, wide), (down, across) = self.kernel, self.dilation
        return (high - 1) * down + 1, (wide - 1) * across + 1

    @property
    def constants(self) -> tuple[int, ...]:
        """The specialization constants of shaders/window.glsl."""
        return *self.kernel, *self.stride, *self.dilation, *self.pad_before


def pair(values: Sequence[int] | None, unit: int) -> Pair:
    """A setting for one or two axes, or for none, as one for two."""
    height, width = [unit, unit, *(values or [])][-2:]
    return height, width


def read_window(node: Node, kernel: tuple[int, ...]) -> Window:
    """The window of a 1D or 2D node. A 1D one is a single row."""
    rank, attributes = len(kernel), node.attributes
    if rank not in (1, 2) or len(node.input(0).shape) != rank + 2:
        raise NodeError(f"it is {len(node.input(0).shape) - 2}D; that does not run")

    window = Window(
        pair(kernel, 1), pair(attributes.get("strides"), 1), pair(attributes.get("dilations"), 1)
    )
    mode = attributes.get("auto_pad", "NOTSET")
    pads = attributes.get("pads", []) if mode == "NOTSET" else []
    before, after = pads[:rank], pads[rank:]
    if mode.startswith("SAME"):
        sizes = pair(node.input(0).shape[2:], 1)
        totals = [
            (ceil_div(size, stride) - 1) * stride + span - size
            for size, stride, span in zip(sizes, window.stride, window.span, strict=True)
        ]
        # onnxruntime then starts inside the input, so a right result would be called wrong.
        if node.op_type == "Conv" and min(totals) < (-1 if mode == "SAME_UPPER" else -2):
            raise NodeError("runtimes disagree on auto_pad with such strides; give explicit pads")
        totals = [max(0, total) for total in totals]
        less, more = [total // 2 for total in totals], [ceil_div(total, 2) for total in totals]
        before, after = (less, more) if mode == "SAME_UPPER" else (more, less)
    return Window(window.kernel, window.stride, window.dilation, pair(before, 0), pair(after, 0))
