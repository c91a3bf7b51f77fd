"""Max and average pooling over a sliding window."""

from dataclasses import dataclass

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.base import Node, Op, reads
from backend.ops.remap import emit_layout
from backend.ops.window import Window, read_window
from backend.recipe import Recipe


@dataclass(kw_only=True, eq=False)
class Pool(Op):
    window: Window
    average: bool = False
    count_padding: bool = False

    def lower(self, recipe: Recipe) -> Layer:
        source, out, window = self.inputs[0].layout, self.output.layout, self.window
        # An average divides by the taps inside this box.
        top, left = window.pad_before if self.count_padding else (0, 0)
        bottom, right = window.pad_after if self.count_padding else (0, 0)
        return Layer(
            "pool",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(*window.constants, self.average),
            parameters=(-left, -top, source.width + right, source.height + bottom),
            flops=self.output.size * window.taps,
            loops=window.taps + window.kernel[0],
            windowed=True,
        )


@reads(
    "MaxPool",
    "AveragePool",
    limits="1D to 3D floats; no indices; in 3D, not count_include_pad with ceil_mode",
)
def read_pool(node: Node) -> Tensor:
    window = read_window(node, tuple(node.attributes["kernel_shape"]))
    source = emit_layout(node, node.float_input(0), 1)
    # With ceil_mode, shape inference before opset 22 keeps a last window that starts past the
    # input. Runtimes drop it.
    sizes = tuple(
        count - 1
        if node.attributes.get("ceil_mode") and (count - 1) * step >= size + pad
        else count
        for count, step, size, pad in zip(
            node.output.shape[:1:-1],
            window.stride[::-1],
            source.shape[:1:-1],
            window.pad_before[::-1],
            strict=False,
        )
    )
    return node.emit(
        Pool(
            inputs=[source],
            output=node.like(source, source.shape[:2] + sizes[::-1]),
            window=window,
            average=node.op_type == "AveragePool",
            count_padding=bool(node.attributes.get("count_include_pad")),
        )
    )
