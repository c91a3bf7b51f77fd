"""Models in other formats, turned into ONNX files in the cache."""

from __future__ import annotations

import hashlib
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import backend
from backend.cache import cache_dir, cached_file
from backend.errors import InputError, ToolError
from backend.user_files import LARGEST_MODEL, check_file
from harness.models.litert_files import models_in
from harness.support.files import file_hash

if TYPE_CHECKING:
    from onnx import ModelProto

    from backend.onnx_import import Model

FOLDER = "converted"
EXPORTER = Path(__file__).with_name("torch_exporter.py")
REFUSED = 2  # the exporter's exit status when the model is at fault


def converted_from(model: Model) -> str:
    """LiteRT, ExecuTorch or PyTorch, or nothing for a model that came as ONNX."""
    origin = model.path.parent.parent
    return origin.name if origin.parent == cache_dir() / FOLDER else ""


def from_pte(path: Path) -> Path:
    from backend.executorch import translate_pte

    folder = f"ExecuTorch/{_key([path, *weights_apart(path), *_translator('executorch')])}"
    return _translated(str(path), folder, path.stem, lambda: translate_pte(path))


def weights_apart(path: Path) -> list[Path]:
    """The other files that may hold a model's weights. A fault in it is left for its loading."""
    if path.suffix.lower() != ".pte":
        return [Path(f"{path}.data")]  # where ONNX exporters put them
    from backend.executorch import weight_files

    try:
        check_file(path, LARGEST_MODEL)
        return weight_files(path)
    except (InputError, OSError):
        return []


def from_litert(path: Path, part: str = "") -> Path:
    from backend.tflite import translate_tflite

    model, *others = found = models_in(path, part)
    typed = [":".join(filter(None, [str(path), one.part])) for one in found]
    if others:
        raise InputError(f"{path} holds several models. Name one: {', '.join(typed)}")
    folder = f"LiteRT/{_key([path, *_translator('tflite')], model.part)}"
    stem = ".".join([path.stem, *re.findall(r"[\w-]+", model.part[:100], re.ASCII)])
    return _translated(
        typed[0], folder, stem, lambda: translate_tflite(model.content, model.signature)
    )


def _translated(typed: str, folder: str, stem: str, translate: Callable[[], ModelProto]) -> Path:
    def make(target: Path) -> None:
        try:
            target.write_bytes(translate().SerializeToString())
        except InputError as error:
            raise InputError(f"{typed}: {error}") from None

    return cached_file(f"{FOLDER}/{folder}", _name(stem), make)


def from_pt2(path: Path) -> Path:
    if not zipfile.is_zipfile(path):  # known without torch, and without waiting for it to load
        raise InputError(f"{path} is not a whole file written by torch.export.save.")
    return _through_torch("pt2", str(path), path.stem, [path], ("torch", "onnxscript"))


def from_timm(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"'timm:{name}' does not name a model, as timm:resnet18.a1_in1k does.")
    return _through_torch("timm", name, f"timm-{name}", [], ("torch", "onnxscript", "timm"))


def _through_torch(
    kind: str, source: str, stem: str, files: list[Path], packages: tuple[str, ...]
) -> Path:
    typed = f"timm:{source}" if kind == "timm" else source
    try:
        versions = " ".join(metadata.version(package) for package in packages)
    except metadata.PackageNotFoundError as error:
        raise ToolError(
            f"{typed} needs {error.name}, which is not installed. In vkbench's source folder, "
            "run: pip install '.[torch]'. Or export the model to ONNX elsewhere."
        ) from None

    def make(target: Path) -> None:
        # A process of its own keeps torch's threads, memory and chatter away from the measuring.
        command = [sys.executable, "-P", str(EXPORTER), kind, source, str(target)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            failure = InputError if done.returncode == REFUSED else ToolError
            raise failure(f"Cannot export {typed} to ONNX: {last}")

    return cached_file(f"{FOLDER}/PyTorch/{_key([*files, EXPORTER], versions)}", _name(stem), make)


def _translator(package: str) -> list[Path]:
    root = Path(backend.__file__).parent
    return [*sorted((root / package).rglob("*.py")), root / "onnx_builder.py"]


def _name(stem: str) -> str:
    return f"{stem}.onnx"  # results are named after the file


def _key(files: list[Path], versions: str = "") -> str:
    """A hash of the model and its converter, so that an edit or an upgrade converts it again."""
    return hashlib.sha256("".join([versions, *map(file_hash, files)]).encode()).hexdigest()[:24]
