"""A dataset in an .npz file, read a row at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from backend.errors import InputError
from backend.ir.tensor import Tensor
from harness.datasets.samples import MOST_SAMPLES, Classes, Sample, chosen
from harness.models.inputs import as_input, describe
from harness.models.npz import Header, npz_headers, open_array, open_npz
from harness.request.dataset import Dataset

LABEL_NAMES = ("labels", "label", "y", "targets", "target")
FOR_IMAGES = ("labels", "preprocess", "mean", "std", "resize", "interpolation", "bgr")


class ArraySamples:
    def __init__(self, dataset: Dataset, ports: Sequence[Tensor], class_count: int) -> None:
        self._path, self._ports = Path(dataset.path), ports
        if stray := dataset.given(*FOR_IMAGES):
            raise InputError(
                f"{stray[0]} is for images. The arrays of an .npz are fed as they are."
            )
        self._labels, self._arrays = self._match(npz_headers(self._path), class_count)
        if self._labels.shape[0] > MOST_SAMPLES:
            raise InputError(f"'{self._path}' has over {MOST_SAMPLES:,} samples.")
        self._chosen = chosen(self._labels.shape[0], dataset.limit)
        every = range(self._labels.shape[0])
        self.classes = Classes(dataset, map(_label, self._rows(self._labels, every)), class_count)

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[Sample]:
        columns = [self._rows(header, self._chosen) for header in (self._labels, *self._arrays)]
        for index, label, *rows in zip(self._chosen, *columns, strict=True):
            name = f"sample {index}"
            where = f"{name} of '{self._path}'"
            inputs = {
                port.name: as_input(row.reshape(port.shape[1:]), port, where)
                for port, row in zip(self._ports, rows, strict=True)
            }
            yield Sample(name, inputs, self.classes.place(_label(label), where))

    def check_fixed(self, fixed: Mapping[str, np.ndarray]) -> None:
        """The model holds only the branch that these values of its inputs chose."""
        for name, header in npz_headers(self._path).items():
            rows = self._rows(header, range(math.prod(header.shape[:1]))) if name in fixed else ()
            if not all(np.all(row == fixed[name]) for row in rows):
                raise InputError(
                    f"'{name}' chooses a branch or a size of the model, and --input made it "
                    f"{fixed[name].item()}, but '{self._path}' holds other values for it."
                )

    def _match(self, headers: dict[str, Header], class_count: int) -> tuple[Header, list[Header]]:
        """The labels, and the array of each input."""
        names = [port.name for port in self._ports]
        labels = next((headers[n] for n in LABEL_NAMES if n in headers and n not in names), None)
        others = [header for header in headers.values() if header is not labels]
        alone = len(names) == len(others) == 1  # then its name does not matter
        arrays = others if alone else [headers[name] for name in names if name in headers]
        if (
            labels
            and math.prod(labels.shape[:1]) * len(labels.shape)
            and labels.shape[1:] in ((), (1,), (class_count,))
            and len(arrays) == len(names)
            and all(
                array.shape[:1] == labels.shape[:1] and _sides(array.shape) == _sides(port.shape)
                for array, port in zip(arrays, self._ports, strict=True)
            )
        ):
            return labels, arrays
        found = ", ".join(describe(h.name, h.dtype, h.shape) for h in headers.values())
        wanted = ", ".join(describe(p.name, p.dtype, ("N", *p.shape[1:])) for p in self._ports)
        raise InputError(
            f"'{self._path}' holds {found or 'no arrays'}, but a dataset for this model needs "
            f"{wanted} and 'labels' (N)."
        )

    def _rows(self, header: Header, wanted: Sequence[int]) -> Iterator[np.ndarray]:
        if header.fortran_order:
            raise InputError(
                f"'{header.name}' in '{self._path}' is in Fortran order, so it cannot be read a "
                "sample at a time. Save it as numpy.ascontiguousarray(ARRAY)."
            )
        size = math.prod(header.shape[1:]) * header.dtype.itemsize
        with open_npz(self._path) as archive, open_array(archive, header.name) as (_, file):
            start = file.tell()
            for index in wanted:
                file.seek(start + index * size)
                yield np.frombuffer(file.read(size), header.dtype).reshape(header.shape[1:])


def _sides(shape: tuple[int, ...]) -> list[int]:
    """Of one sample. Nx8x8 suits an input of 1x1x8x8."""
    return [side for side in shape[1:] if side != 1]


def _label(row: np.ndarray) -> str:
    value = row.argmax() if row.size > 1 else row.item()  # one-hot, or the label itself
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, bool) else value)
