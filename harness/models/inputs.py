"""What a model is fed: the user's arrays, or seeded noise."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from backend.errors import InputError

if TYPE_CHECKING:
    from backend.onnx_import import Model

HOW_TO_SAVE = "Write it with numpy.savez(FILE, NAME=array), one array for each input."


def npz_shapes(npz: Path) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in _read_npz(npz).items()}


def model_inputs(model: Model, npz: Path | None) -> dict[str, np.ndarray]:
    """Arrays by input name, in the model's own types and in C order."""
    if npz is None:
        random = np.random.default_rng(0)
        return {port.name: _noise(random, port.shape, port.dtype) for port in model.inputs}

    arrays = _read_npz(npz)
    expected = ", ".join(_describe(port.name, port.dtype, port.shape) for port in model.inputs)
    if {name: array.shape for name, array in arrays.items()} != {
        port.name: tuple(port.shape) for port in model.inputs
    } or not all(_converts(arrays[port.name], port.dtype) for port in model.inputs):
        found = ", ".join(_describe(name, a.dtype, a.shape) for name, a in arrays.items())
        raise InputError(
            f"'{npz}' holds {found or 'no arrays'}, but {model.name} expects {expected}."
        )
    with np.errstate(over="ignore"):
        inputs = {p.name: arrays[p.name].astype(p.dtype, order="C") for p in model.inputs}
    for name, array in inputs.items():
        if not np.isfinite(array).all():
            raise InputError(f"'{name}' in '{npz}' has values that are not finite {array.dtype}.")
    return inputs


def _read_npz(npz: Path) -> dict[str, np.ndarray]:
    try:
        with npz.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
    except OSError as error:
        raise InputError(f"Cannot read the input '{npz}': {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"'{npz}' is not a readable .npz file. {HOW_TO_SAVE}") from error
    except ValueError as error:
        raise InputError(f"'{npz}' does not hold plain arrays ({error}). {HOW_TO_SAVE}") from error
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError(f"'{npz}' is a zip archive of other files than arrays. {HOW_TO_SAVE}")
    return arrays


def _converts(array: np.ndarray, dtype: np.dtype) -> bool:
    """numpy's default float64 and int64 are welcome. Raw pixels for a float input are a slip."""
    if array.dtype.kind in "iu" and dtype.kind in "iu":
        return np.array_equal(array.astype(dtype), array)
    return array.dtype.kind == dtype.kind


def _noise(random: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return np.asarray(random.standard_normal(shape), dtype)
    # Bytes are pixels. Other integers may be indices or masks, for which 0 and 1 are safe.
    return np.asarray(random.integers(0, 256 if dtype == np.uint8 else 2, shape), dtype)


def _describe(name: str, dtype: np.dtype, shape: tuple[int, ...]) -> str:
    return f"'{name}' ({dtype} {'x'.join(map(str, shape)) or 'scalar'})"
