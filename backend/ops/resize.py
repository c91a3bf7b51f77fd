"""Resizing, from tables of indices and weights made ahead of time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.base import Node, NodeError, Op, reads
from backend.ops.gather import emit_blend, emit_gather
from backend.recipe import Recipe

ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


Taps = tuple[np.ndarray, np.ndarray]  # indices and weights, with a row for each output


@dataclass(kw_only=True, eq=False)
class Bilinear(Op):
    """Both axes of an image in one layer. Any other resizing takes a layer for each axis."""

    rows: Taps
    columns: Taps

    def lower(self, recipe: Recipe) -> Layer:
        indices, weights = map(np.concatenate, zip(self.rows, self.columns, strict=True))
        shares = weights[:, ::-1].astype("<f4").view("<u4")
        return Layer(
            "bilinear",
            fit_grid(self.output.layout.pixels, self.output.layout.slices, recipe),
            tuple(self.inputs),
            self.output,
            weights=np.column_stack([indices.astype("<u4"), shares]),
            flops=9 * self.output.size,
        )


@reads("Resize", "Upsample", limits="not tf_crop_and_resize")
def read_resize(node: Node) -> Tensor:
    result, attributes = node.input(0), dict(node.attributes)
    if result.shape == node.output.shape:
        return result  # whatever the scales are, as in PyTorch and onnxruntime
    blends: dict[int, Taps] = {}
    for axis, scale in _scales(node).items():
        size, wanted = result.shape[axis], node.output.shape[axis]
        if node.op_type == "Upsample" or node.opset < 11:
            attributes["coordinate_transformation_mode"] = "asymmetric"
            attributes["nearest_mode"] = "ceil" if scale < 1 else "floor"
        if wanted == size and scale == 1:
            continue
        at = _coordinates(attributes, size, wanted, scale)
        if attributes.get("mode", "nearest") == "nearest":
            nearest = ROUNDINGS[attributes.get("nearest_mode", "round_prefer_floor")](at)
            result = emit_gather(node, result, axis, node.literal(nearest.clip(0, size - 1), int))
        else:
            node.float_input(0)
            blends[axis] = _taps(attributes, at, size, scale)
    is_image = result.rank == 4 and result.axis == 1 and set(blends) == {2, 3}
    if is_image and all(indices.shape[1] == 2 for indices, _ in blends.values()):
        output = node.like(result, node.output.shape)
        return node.emit(
            Bilinear(inputs=[result], output=output, rows=blends[2], columns=blends[3])
        )
    for axis, taps in blends.items():
        result = emit_blend(node, result, axis, *taps)
    return result


def _scales(node: Node) -> dict[int, float]:
    source = node.input(0)
    axes = [axis % source.rank for axis in node.attributes.get("axes", range(source.rank))]
    scales = node.argument("scales", 2 if node.op_type == "Resize" and node.opset >= 11 else 1)
    if not scales:
        sizes = node.argument("sizes", 3)
        scales = [size / source.shape[axis] for axis, size in zip(axes, sizes, strict=True)]
        policy = node.attributes.get("keep_aspect_ratio_policy", "stretch")
        if policy != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(axes)
    return dict(zip(axes, scales, strict=True))


def _coordinates(attributes: dict[str, Any], size: int, wanted: int, scale: float) -> np.ndarray:
    """Where each output lies in the input. In float32, so that ties fall as in other runtimes."""
    index, factor = np.arange(wanted, dtype=np.float32), np.float32(scale)
    centred = (index + 0.5) / factor - 0.5
    match mode := attributes.get("coordinate_transformation_mode", "half_pixel"):
        case "half_pixel":
            return centred
        case "pytorch_half_pixel":
            return centred if wanted > 1 else index
        case "half_pixel_symmetric":
            return centred + (size - wanted / scale) / 2
        case "align_corners":
            return index * (size - 1) / max(1, wanted - 1)
        case "asymmetric":
            return index / factor
        case "tf_half_pixel_for_nn":
            return (index + 0.5) / factor
    raise NodeError(f"its coordinate mode is {mode}")


def _taps(attributes: dict[str, Any], at: np.ndarray, size: int, scale: float) -> Taps:
    cubic = attributes["mode"] == "cubic"
    stretch = max(1, 1 / scale) if attributes.get("antialias") else 1
    reach = int(np.ceil((2 if cubic else 1) * stretch))
    indices = np.floor(at).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(indices - at[:, None]) / stretch
    if cubic:
        a = attributes.get("cubic_coeff_a", -0.75)
        near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
        far = a * (((distance - 5) * distance + 8) * distance - 4)
        weights = np.select([distance <= 1, distance < 2], [near, far])
    else:
        weights = np.maximum(0, 1 - distance)
    if attributes.get("exclude_outside"):
        weights *= (indices >= 0) & (indices < size)
    return indices.clip(0, size - 1), weights / weights.sum(axis=1, keepdims=True)
