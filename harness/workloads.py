"""What is to be run: each model at each input shape, with its inputs and right answers."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from backend.onnx_import import Model, load_model
from harness.accuracy import Reference
from harness.models import BUILTIN, is_builtin, model_inputs, npz_shapes, resolve_model
from harness.options import Options, shape_text


@dataclass(frozen=True)
class Workload:
    name: str
    model: Model
    synthetic: bool
    inputs: dict[str, np.ndarray]
    reference: Reference

    @property
    def shape(self) -> str:
        return shape_text({port.name: port.shape for port in self.model.inputs})


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    synthetic: bool


def load_workloads(options: Options) -> list[Workload]:
    """Every model is read here, so that a bad one is refused before a device is touched."""
    from_input = npz_shapes(options.input) if options.input else {}
    workloads = []
    for source in find_models(options.models):
        for shapes in options.shapes:
            model = load_model(source.path, {**from_input, **shapes})
            inputs = model_inputs(model, options.input)
            reference = Reference(model, inputs)
            workloads.append(Workload(source.name, model, source.synthetic, inputs, reference))
    return workloads


def find_models(given: Sequence[str]) -> list[Source]:
    """Each file once. Files with one name, such as a/model.onnx and b/model.onnx, keep paths."""
    found: dict[Path, tuple[str, str]] = {}
    for text in given or BUILTIN:
        path = resolve_model(text)
        found.setdefault(path.absolute(), (text, text if is_builtin(text) else path.stem))
    uses = Counter(name for _, name in found.values())
    return [
        Source(name if uses[name] == 1 else text, path, is_builtin(text))
        for path, (text, name) in found.items()
    ]


def arrays_hash(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
