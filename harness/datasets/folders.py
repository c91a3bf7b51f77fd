"""A dataset of image files, labelled by their subfolders or by a CSV."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.user_files import check_text
from harness.datasets.images import ImageReader
from harness.datasets.labels_csv import LabelledFile, read_labels
from harness.datasets.samples import MOST_SAMPLES, Classes, Sample, chosen
from harness.request.dataset import Dataset

# HEIC is among them so that such a photo is named as unreadable, and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".avif", ".heic"),
)


class ImageSamples:
    def __init__(self, dataset: Dataset, ports: Sequence[Tensor], class_count: int) -> None:
        self._reader, self._input = ImageReader(dataset, ports), ports[0].name
        path = Path(dataset.path)
        self._folder = path if path.is_dir() else path.parent
        table = dataset.labels or (None if path.is_dir() else path)
        if table is None and (path / "labels.csv").is_file():
            table = path / "labels.csv"
        entries = self._from_table(Path(table)) if table else self._from_subfolders()
        self.classes = Classes(dataset, (entry.label for entry in entries), class_count)
        labelled = [(e.file, self.classes.place(e.label, e.where)) for e in entries]
        self._files = [labelled[index] for index in chosen(len(labelled), dataset.limit)]

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Sample]:
        for file, label in self._files:
            yield Sample(file, {self._input: self._reader.read(self._folder / file)}, label)

    def _from_subfolders(self) -> list[LabelledFile]:
        entries = []
        for file in _images(self._folder):
            label, slash, _ = file.partition("/")
            if not slash:
                raise InputError(
                    f"'{self._folder / file}' has no label. Give each class a subfolder, "
                    "or give --labels FILE.csv with a row of file and label for each image."
                )
            entries.append(LabelledFile(file, label, f"'{self._folder / file}'"))
        if not entries:
            raise InputError(f"There are no images in '{self._folder}'.")
        return entries

    def _from_table(self, table: Path) -> list[LabelledFile]:
        # Tables often leave out the suffix or the subfolder. That is fine while one image fits.
        fitting: dict[str, list[str]] = {}
        for file in _images(self._folder):
            for name in {Path(file).name, Path(file).stem, file.rpartition(".")[0]}:
                fitting.setdefault(name, []).append(file)
        entries: dict[str, LabelledFile] = {}
        for entry in read_labels(table, lambda cell: _is_image(cell) or cell in fitting):
            name = entry.file.replace("\\", "/")
            exact = os.path.isfile(self._folder / name)  # noqa: PTH113 (Path raises on long names)
            files = [Path(name).as_posix()] if exact else fitting.get(name, [])
            if len(files) != 1:
                problem = f"could be {' or '.join(files[:2])}" if files else "is not"
                raise InputError(
                    f"'{entry.file}', on {entry.where}, {problem} in '{self._folder}'."
                )
            if files[0] in entries:
                first = entries[files[0]].where
                raise InputError(f"'{entry.file}' is on both {first} and {entry.where}.")
            entries[files[0]] = LabelledFile(files[0], entry.label, entry.where)
        return [entries[file] for file in sorted(entries)]


def _is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _images(folder: Path) -> list[str]:
    """Paths from the folder, sorted. Hidden files are left out: macOS scatters ._NAME.jpg."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read the folder '{error.filename}': {error.strerror}.")

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        inside = Path(parent).relative_to(folder)
        if (real := Path(parent).resolve()) in ((folder / up).resolve() for up in inside.parents):
            raise InputError(f"'{parent}' is a link back to '{real}', so the dataset has no end.")
        found += [(inside / n).as_posix() for n in files if _is_image(n) and n[0] != "."]
        if len(found) > MOST_SAMPLES:
            raise InputError(f"'{folder}' has over {MOST_SAMPLES:,} images.")
    for file in found:
        check_text(file)
    return sorted(found)
