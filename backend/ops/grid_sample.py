"""Reading an image at computed coordinates, as warps and deformable attention do."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, Node, NodeError, Op, reads
from backend.ops.linear import emit_product
from backend.ops.remap import emit_layout, emit_reshape, emit_transpose
from backend.recipe import Recipe

PADDINGS = ("zeros", "border", "reflection")  # numbered as in shaders/sample.comp
TAPS = {"nearest": 1, "linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}


@dataclass(kw_only=True, eq=False)
class GridSample(Op):
    taps: int
    padding: str
    corners: bool

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return wide[0]

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return True  # half cannot tell a large image's pixels apart

    def lower(self, recipe: Recipe) -> Layer:
        out, sides = self.output.layout, self.inputs[0].shape[:1:-1]
        return Layer(
            "sample",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            constants=(len(sides), self.taps, PADDINGS.index(self.padding), self.corners),
            parameters=(*(*sides, 1)[:3], prod(self.output.shape[2:])),
            flops=2 * self.taps ** len(sides) * self.output.size,
        )


@reads("GridSample", limits="2D and 3D floats")
def read_grid_sample(node: Node) -> Tensor:
    source, grid, attributes = node.float_input(0), node.float_input(1), node.attributes
    if source.rank not in (4, 5):
        raise NodeError(f"it is {source.rank - 2}D; only 2D and 3D run")
    if (grid.rank, grid.shape[0], grid.shape[-1]) != (
        source.rank,
        source.shape[0],
        source.rank - 2,
    ):
        raise InvalidNodeError("its grid does not fit its image")
    if (padding := attributes.get("padding_mode", "zeros")) not in PADDINGS:
        raise InvalidNodeError(f"its padding mode is {padding}")
    return node.emit(
        GridSample(
            inputs=[emit_layout(node, source, 1), emit_layout(node, grid, -1)],
            output=node.tensor(node.output.shape, source.dtype, 1),
            taps=TAPS[attributes.get("mode", "linear")],
            padding=padding,
            corners=bool(attributes.get("align_corners")),
        )
    )


@reads("AffineGrid")
def read_affine_grid(node: Node) -> Tensor:
    sides, corners = node.output.shape[1:-1], node.attributes.get("align_corners")
    steps = [np.linspace(-1, 1, side) * (1 if corners else 1 - 1 / side) for side in sides]
    points = np.stack([*np.meshgrid(*steps, indexing="ij")[::-1], np.ones(sides)], -1)
    rows = node.literal(points.reshape(prod(sides), -1), np.float32)
    moved = emit_product(node, rows, emit_transpose(node, node.float_input(0), (0, 2, 1)))
    return emit_reshape(node, moved, node.output.shape, -1)
