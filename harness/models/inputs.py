"""What a model is fed: the user's arrays, or generated ones."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backend.errors import InputError
from backend.ir.tensor import Tensor, is_past_int32
from backend.user_files import LARGEST_MODEL
from harness.models.generated import generated_inputs
from harness.models.npz import Header, npz_headers, open_npz

if TYPE_CHECKING:
    from backend.onnx_import import Model


def npz_shapes(npz: Path) -> dict[str, tuple[int, ...]]:
    return {name: header.shape for name, header in _headers(npz).items()}


def npz_tensors(npz: Path) -> list[Tensor]:
    """Only single numbers, which may choose a model's branch, are read."""
    headers = _headers(npz).values()
    single = [it.name for it in headers if prod(it.shape) == 1 and it.dtype.kind in "biuf"]
    values = _read_npz(npz, single)
    return [Tensor(it.name, it.shape, it.dtype, value=values.get(it.name)) for it in headers]


def model_inputs(model: Model, npz: Path | None) -> dict[str, np.ndarray]:
    """Arrays by input name, in the model's own types and in C order."""
    if npz is None:
        return generated_inputs(model)

    arrays = _read_npz(npz, [name for name in _headers(npz) if name not in model.fixed])
    found = ", ".join(describe(name, a.dtype, a.shape) for name, a in arrays.items())
    if len(arrays) == len(model.inputs) == 1:  # then its name does not matter
        arrays = {model.inputs[0].name: arrays.popitem()[1]}
    expected = ", ".join(describe(port.name, port.dtype, port.shape) for port in model.inputs)
    if {name: array.shape for name, array in arrays.items()} != {
        port.name: tuple(port.shape) for port in model.inputs
    } or not all(_converts(arrays[port.name], port.dtype) for port in model.inputs):
        raise InputError(
            f"'{npz}' holds {found or 'no arrays'}, but {model.name} expects {expected}."
        )
    return {port.name: as_input(arrays[port.name], port, f"'{npz}'") for port in model.inputs}


def as_input(array: np.ndarray, port: Tensor, where: str) -> np.ndarray:
    """The array in the input's type, if that keeps its values."""
    named = f"'{port.name}' in {where}"
    if not _converts(array, port.dtype):
        raise InputError(f"{named} is {array.dtype}, but the model expects {port.dtype}.")
    with np.errstate(over="ignore"):
        converted = array.astype(port.dtype, order="C")
    if not np.isfinite(converted).all():
        raise InputError(f"{named} has values that are not finite {port.dtype}.")
    if is_past_int32(converted):
        outside = converted[converted.astype(np.int32) != converted]
        raise InputError(f"{named} holds {outside[0]}, and the kernels' integers have 32 bits.")
    return converted


def describe(name: str, dtype: np.dtype, shape: Sequence[int | str]) -> str:
    return f"'{name}' ({dtype} {'x'.join(map(str, shape)) or 'scalar'})"


def _headers(npz: Path) -> dict[str, Header]:
    headers = npz_headers(npz)
    if sum(header.size for header in headers.values()) >= LARGEST_MODEL:
        raise InputError(f"The arrays in '{npz}' must be under 2 GiB in all.")
    return headers


def _read_npz(npz: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    arrays = {}
    with open_npz(npz) as archive:
        for name in names:
            with archive.open(f"{name}.npy") as file:
                arrays[name] = np.lib.format.read_array(file)
    return arrays


def _converts(array: np.ndarray, dtype: np.dtype) -> bool:
    """numpy's default float64 and int64 are accepted, but not raw pixels for a float input."""
    if array.dtype.kind in "iub" and dtype.kind in "iub":
        return np.array_equal(array.astype(dtype), array)
    return array.dtype.kind == dtype.kind
