"""Seeded inputs that suit their use: noise, pixels, token ids or a padding mask."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import onnx

    from backend.onnx_import import Model
    from backend.tensor import Tensor

# These hand their first input's values on unchanged.
CARRIERS = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"}
CARRIERS |= {"Split", "Tile", "Transpose"}
PADDED_SHARE = 0.25


def generated_inputs(model: Model) -> dict[str, np.ndarray]:
    random, graph = np.random.default_rng(0), model.skeleton.graph
    return {
        port.name: np.asarray(_values(random, port, graph), port.dtype) for port in model.inputs
    }


def _values(random: np.random.Generator, port: Tensor, graph: onnx.GraphProto) -> np.ndarray:
    kind, named_mask = port.dtype.kind, "mask" in port.name.lower()
    if kind == "f" and not named_mask:
        return random.standard_normal(port.shape)
    if kind in "iu" and (rows := _table_rows(port.name, graph)):
        return random.integers(0, min(rows, np.iinfo(port.dtype).max), port.shape)
    if kind in "iu" and port.dtype.itemsize == 1 and not named_mask:  # pixels
        return random.integers(np.iinfo(port.dtype).min, np.iinfo(port.dtype).max + 1, port.shape)
    # Ones, then padding. It is safe for other integers too: as a count, a flag or an index.
    mask = np.ones(port.shape)
    if port.shape:
        mask[..., port.shape[-1] - int(PADDED_SHARE * port.shape[-1]) :] = 0
    return mask


def _table_rows(name: str, graph: onnx.GraphProto) -> int | None:
    """The size of the smallest stored table that the input is an index into."""
    tables = {tensor.name: tensor.dims for tensor in graph.initializer}
    indices, sizes = {name}, []
    for node in graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "Constant" and "value" in attributes:
            tables[node.output[0]] = attributes["value"].t.dims
        elif node.op_type in ("Cast", "Identity") and node.input[0] in tables:
            tables[node.output[0]] = tables[node.input[0]]
        elif node.op_type in CARRIERS and node.input[0] in indices:
            indices.update(node.output)
        elif node.op_type == "Gather" and node.input[1] in indices and node.input[0] in tables:
            sizes.append(tables[node.input[0]][attributes["axis"].i if attributes else 0])
    return min(sizes, default=None)
