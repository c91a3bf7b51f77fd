"""From what the user typed to a model file."""

import hashlib
import os
from pathlib import Path

from backend.cache import cached_file
from backend.errors import InputError
from backend.suggestions import did_you_mean
from backend.user_files import LARGEST_MODEL, check_file
from harness.models.conversion import from_litert, from_pt2, from_pte, from_timm
from harness.models.litert_files import is_litert, models_in, split_part

CONVERTERS = {".tflite": from_litert, ".task": from_litert, ".pte": from_pte, ".pt2": from_pt2}
BUILTIN = {
    "mobilenet_v2": "MobileNetV2, 1x3x224x224, synthetic weights",
    "mobilenet_v3_small": "MobileNetV3-small, 1x3x224x224, synthetic weights",
    "resnet18": "ResNet-18, 1x3x224x224, synthetic weights",
}


def is_builtin(name: str) -> bool:
    return name in BUILTIN


def builtin_path(name: str, size: int = 224) -> Path:
    """The ONNX file of a built-in model for images of `size` x `size`, made on first use."""

    def make(path: Path) -> None:
        from harness.models import architectures

        path.write_bytes(getattr(architectures, name)(size).SerializeToString())

    # Keyed by the builders' source, so that an upgrade never meets a stale model.
    here = Path(__file__).parent
    source = b"".join((here / file).read_bytes() for file in ("architectures.py", "network.py"))
    version = hashlib.sha256(source).hexdigest()[:12]
    return cached_file(f"models/{version}-{size}", f"{name}.onnx", make)


def each_model(text: str) -> list[str]:
    """What the user typed, or each model of a LiteRT file that holds several."""
    file, part = split_part(text)
    if not (is_litert(Path(file)) and os.path.isfile(file)):  # noqa: PTH113 (it never raises)
        return [text]
    return [":".join(filter(None, [file, model.part])) for model in models_in(Path(file), part)]


def resolve_model(name_or_path: str) -> Path:
    """The path of an ONNX file. Other formats are converted, once, into the cache.

    A built-in name wins over a file of the same name, which `./NAME` still reaches.
    """
    if is_builtin(name_or_path):
        return builtin_path(name_or_path)
    if name_or_path.startswith("timm:"):
        return from_timm(name_or_path.removeprefix("timm:"))
    file, part = split_part(name_or_path)
    path = Path(file)
    try:
        if part:
            return from_litert(path, part)
        if path.is_file():
            check_file(path, LARGEST_MODEL)
            convert = CONVERTERS.get(path.suffix.lower())
            return convert(path) if convert else path
        if name_or_path and path.is_dir():
            raise InputError(f"'{path}' is a folder. Give the path of a model file.")
        if name_or_path and path.exists():
            check_file(path)
        neighbours = [str(f) for end in (".onnx", *CONVERTERS) for f in path.parent.glob(f"*{end}")]
    except OSError as error:
        raise InputError(f"Cannot read the model '{path}': {error.strerror}.") from error
    hint = did_you_mean(name_or_path, [*BUILTIN, *neighbours], quote="'")
    raise InputError(
        f"'{name_or_path}' is neither a file nor a built-in model ({', '.join(BUILTIN)}).{hint}"
    )
