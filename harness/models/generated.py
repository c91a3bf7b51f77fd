"""Seeded inputs that suit their use: noise, pixels, bytes, token ids or a padding mask."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from backend.ir.tensor import Tensor
    from backend.onnx_import import Model

Inputs = dict[str, np.ndarray]

PADDED_SHARE = 0.25
BYTE_VALUES = 256
# For each drawing that is tried in place of noise: its contrast, and the side of its dots.
DRAWINGS = ((1, 2), (1, 3), (1, 2), (1, 3), (2, 2), (2, 1), (4, 3), (4, 2))
PATCHES = 12
SHORTEST_SIDE = 8  # a shorter axis is taken for a batch or for colours


def generated_inputs(model: Model) -> Inputs:
    """Nightly series are known by these values, so those that work must never change."""
    random = np.random.default_rng(0)
    return {
        port.name: np.asarray(_values(random, port, model), port.dtype) for port in model.inputs
    }


def spare_inputs(model: Model) -> Iterator[Inputs]:
    """What to try, in turn, on a model that makes nothing of `generated_inputs`."""
    usual, random = generated_inputs(model), np.random.default_rng(1)
    free = [port for port in model.inputs if port.dtype.kind != "b" and not _named_mask(port)]
    if images := [port for port in free if port.dtype.kind == "f" or _holds_pixels(port, model)]:
        for contrast, dot in DRAWINGS:
            yield usual | {p.name: _typed(_drawing(random, p, dot), p, contrast) for p in images}
    # These are safe as a count, a flag or an index, whatever is computed from them.
    if integers := [port for port in free if port.dtype.kind != "f"]:
        yield usual | {port.name: _padded(port).astype(port.dtype) for port in integers}


def _values(random: np.random.Generator, port: Tensor, model: Model) -> np.ndarray:
    from harness.models.integer_uses import integer_uses  # it brings all of the backend's ops

    if port.dtype.kind == "f" and not _named_mask(port):
        return random.standard_normal(port.shape)
    if port.dtype.kind not in "iu":
        return _padded(port)
    uses, limits = integer_uses(model.graph, port.name), np.iinfo(port.dtype)
    if uses.rows and (uses.indexes_stored or (port.size > 1 and not _named_mask(port))):
        stop = min(uses.rows.stop, limits.max)
        return random.integers(min(uses.rows.start, stop - 1), stop, port.shape)
    if _named_mask(port):
        return _padded(port)
    if port.dtype.itemsize == 1:  # pixels
        return random.integers(limits.min, limits.max + 1, port.shape)
    known = np.unique(np.concatenate([[], *uses.compared_with]).round())
    known = known[np.abs(known) < 2**31]
    if uses.masks or uses.rows is not None:
        return _padded(port)
    if known.size > 2:  # a one-hot code, or a length beside its positions
        length = known[int((1 - PADDED_SHARE) * known.size)]
        return random.choice(known, port.shape) if port.size > 1 else np.full(port.shape, length)
    if port.size > 1 and (uses.is_quantity or (known > 1).any()):
        return random.integers(0, BYTE_VALUES, port.shape)
    return _padded(port)


def _named_mask(port: Tensor) -> bool:
    return "mask" in port.name.lower()


def _holds_pixels(port: Tensor, model: Model) -> bool:
    from harness.models.integer_uses import integer_uses

    return port.dtype.itemsize == 1 and integer_uses(model.graph, port.name).rows is None


def _padded(port: Tensor) -> np.ndarray:
    mask = np.ones(port.shape)
    if port.shape:
        mask[..., port.shape[-1] - int(PADDED_SHARE * port.shape[-1]) :] = 0
    return mask


def _drawing(random: np.random.Generator, port: Tensor, dot: int) -> np.ndarray:
    """Patches of dots on a plain ground, in -1 and 1. A detector sees edges, blobs and print."""
    if max(port.shape, default=0) < SHORTEST_SIDE:
        return random.choice([-1.0, 1.0], port.shape)
    places = [np.arange(n) // dot if n >= SHORTEST_SIDE else np.zeros(n, int) for n in port.shape]
    dots = random.choice([-1.0, 1.0], [place[-1] + 1 for place in places])[np.ix_(*places)]
    drawing = np.ones(port.shape)
    for _ in range(PATCHES):
        patch = tuple(_stretch(random, side) for side in port.shape)
        drawing[patch] = dots[patch]
    return drawing


def _stretch(random: np.random.Generator, side: int) -> slice:
    if side < SHORTEST_SIDE:
        return slice(None)
    length = 1 + int(side * 2 ** random.uniform(-4.5, -1))
    start = random.integers(side - length + 1)
    return slice(start, start + length)


def _typed(drawing: np.ndarray, port: Tensor, contrast: int) -> np.ndarray:
    if port.dtype.kind == "f":
        return np.asarray(contrast * drawing, port.dtype)
    limits = np.iinfo(port.dtype)
    return np.where(drawing > 0, limits.max, limits.min).astype(port.dtype)
