"""Ops that read an image between its pixels."""

from typing import Any

import numpy as np

from backend.executorch.aten.movement import take_range
from backend.executorch.aten.registry import translates
from backend.executorch.builder import FLOAT, Builder
from backend.executorch.calls import PteTensor

MODES, PADDINGS = ("linear", "nearest", "cubic"), ("zeros", "border", "reflection")


@translates("upsample_nearest2d")
def nearest(build: Builder, out: PteTensor, x: PteTensor, size: Any, factors: Any) -> str:
    rule = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    return _resize(build, out, x, factors, mode="nearest", **rule)


@translates("upsample_bilinear2d")
def bilinear(
    build: Builder, out: PteTensor, x: PteTensor, size: Any, corners: bool, factors: Any
) -> str:
    rule = {"coordinate_transformation_mode": "align_corners" if corners else "half_pixel"}
    return _resize(build, out, x, None if corners else factors, mode="linear", **rule)


@translates("grid_sampler_2d")
def sample(build: Builder, out: PteTensor, x: PteTensor, grid: PteTensor | str, *args: Any) -> str:
    mode, padding, corners = args
    rule = {"mode": MODES[mode], "padding_mode": PADDINGS[padding], "align_corners": int(corners)}
    return build.node("GridSample", x, grid, **rule)


@translates("grid_priors")
def cell_places(build: Builder, out: PteTensor, x: PteTensor, stride: int, offset: float) -> str:
    shifted = build.node("Add", _pixels(build, *x.shape[-2:]), build.read(offset))
    return build.reshape(build.node("Mul", shifted, build.read(stride)), out.shape)


@translates("warp")
def warp(build: Builder, out: PteTensor, image: PteTensor, flow: PteTensor | str) -> str:
    """The flow has two channels: how many pixels to look to the right, and down."""
    height, width = image.shape[2:]
    moves = build.node("Transpose", flow, perm=[0, 2, 3, 1])
    places = build.node("Add", moves, _pixels(build, height, width))
    step = np.array([2 / max(side - 1, 1) for side in (width, height)], FLOAT)
    grid = build.node("Sub", build.node("Mul", places, step), build.read(1))
    return sample(build, out, image, grid, MODES.index("linear"), PADDINGS.index("border"), True)


@translates("warp_blend")
def warp_blend(build: Builder, out: PteTensor, *args: PteTensor) -> str:
    """Two images, each with its flow, mixed by a mask. Flows and mask may be smaller."""
    first, second, flows, mask = args
    if flows.shape[2:] != out.shape[2:]:
        growth = np.tile(np.divide(out.shape[:1:-1], flows.shape[:1:-1]), 2).astype(FLOAT)
        flows, mask = (_enlarged(build, small, out.shape[2:]) for small in (flows, mask))
        stretched = build.node("Mul", flows, growth.reshape(4, 1, 1))
        flows = build.tensor(stretched, flows.shape, FLOAT)
    one = warp(build, out, first, take_range(build, out, flows, 1, 0, 2))
    other = warp(build, out, second, take_range(build, out, flows, 1, 2, 4))
    change = build.node("Mul", build.node("Sub", one, other), build.node("Sigmoid", mask))
    return build.node("Clip", build.node("Add", other, change), build.read(0), build.read(1))


def _enlarged(build: Builder, x: PteTensor, size: tuple[int, ...]) -> PteTensor:
    large = PteTensor(x.shape[:2] + size, FLOAT)
    build.bind(large, bilinear(build, large, x, size, False, None))
    return large


def _pixels(build: Builder, height: int, width: int) -> str:
    """The x and y of each pixel."""
    xs, ys = (
        build.node("Expand", build.cast(build.count(shape), FLOAT), [height, width, 1])
        for shape in ((width, 1), (height, 1, 1))
    )
    return build.node("Concat", xs, ys, axis=-1)


def _resize(build: Builder, out: PteTensor, x: PteTensor, factors: Any, **attributes: str) -> str:
    if factors:
        return build.node("Resize", x, None, np.array([1, 1, *factors], FLOAT), **attributes)
    return build.node("Resize", x, None, None, list(out.shape), **attributes)
