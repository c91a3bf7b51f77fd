"""What is to be run: each model at each input shape, with its inputs and right answers."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from backend.errors import InputError
from backend.onnx_import import Model, load_model
from backend.onnx_import.refusals import TailError
from harness.accuracy import Reference
from harness.layers.stages import CpuGraph
from harness.models import BUILTIN, each_model, is_builtin, model_inputs, resolve_model
from harness.models.inputs import npz_tensors
from harness.request.command_line import command_line
from harness.request.options import Options
from harness.request.values import Shapes, shape_text
from harness.support.arrays import arrays_hash
from harness.workloads.seeded import seeded_inputs

if TYPE_CHECKING:
    from harness.datasets.task import Task


@dataclass(frozen=True)
class Workload:
    name: str
    model: Model
    synthetic: bool
    inputs: dict[str, np.ndarray]
    reference: Reference
    argument: str = ""  # the MODEL, as it was typed
    asked_shapes: Shapes = field(default_factory=dict)  # this point of --shape
    input_name: str = "seeded"
    task: "Task | None" = None

    @property
    def shape(self) -> str:
        return shape_text({port.name: port.shape for port in self.model.inputs})

    @cached_property
    def cpu_graph(self) -> CpuGraph:
        return CpuGraph(self.model, self.inputs)

    def columns(self) -> dict[str, Any]:
        """Its part of a row of the results."""
        return {
            "model": self.name,
            "shape": self.shape,
            "synthetic": self.synthetic,
            "rounds_to_codes": any(
                node.op_type.endswith("QuantizeLinear") for node in self.model.skeleton.graph.node
            ),
            "model_hash": self.model.sha256,
            "input": self.input_name,
            "input_hash": arrays_hash(self.inputs),
        }


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: Path
    synthetic: bool
    argument: str


class ShapedModel(NamedTuple):
    source: ModelFile
    shapes: Shapes  # one point of --shape
    model: Model


def load_models(options: Options) -> list[ShapedModel]:
    return [
        ShapedModel(_as_cut(source, options.outputs), shapes, _load(source, shapes, options))
        for source in find_models(options.models)
        for shapes in options.shapes
    ]


def _load(source: ModelFile, shapes: Shapes, options: Options) -> Model:
    given = npz_tensors(options.input) if options.input else []
    try:
        return load_model(source.path, shapes, options.outputs, given)
    except InputError as error:  # name the file as it was typed, not its converted copy
        said = str(error).replace(str(source.path), source.argument, 1)
        if isinstance(error, TailError):
            said += ":\n  " + command_line(
                options.command,
                source.argument,
                None,
                device=options.device,
                profile=options.profile,
                input=options.input,
                shapes=shapes,
                outputs=error.outputs,
            )
        raise InputError(said) from None


def _as_cut(source: ModelFile, outputs: Sequence[str]) -> ModelFile:
    """A part of a model is another model, so its results get another name."""
    label = "+".join(outputs)
    if not re.fullmatch(r"[\w.+-]{0,32}", label):
        label = hashlib.sha256(repr(outputs).encode()).hexdigest()[:8]
    return replace(source, name=f"{source.name}@{label}") if outputs else source


def make_workload(shaped: ShapedModel, options: Options) -> Workload:
    source, shapes, model = shaped
    task = None
    if options.dataset:
        from harness.datasets.task import Task  # it brings the image library

        task = Task(options.dataset, model)
    if task and not options.input:
        inputs, input_name = task.first_inputs, "dataset"
        reference = Reference(model, inputs)
    elif options.input:
        inputs, input_name = model_inputs(model, options.input), options.input.name
        reference = Reference(model, inputs)
    else:
        (inputs, reference), input_name = seeded_inputs(model), "seeded"
    return Workload(
        source.name,
        model,
        source.synthetic,
        inputs,
        reference,
        source.argument,
        shapes,
        input_name,
        task,
    )


def find_models(given: Sequence[str]) -> list[ModelFile]:
    """Each file once. Files with one name, such as a/model.onnx and b/model.onnx, keep paths."""
    found: dict[Path, tuple[str, str]] = {}
    for text in [one for typed in given or BUILTIN for one in each_model(typed)]:
        path = resolve_model(text)
        found.setdefault(path.absolute(), (text, text if is_builtin(text) else path.stem))
    uses = Counter(name for _, name in found.values())
    return [
        ModelFile(name if uses[name] == 1 else text, path, is_builtin(text), text)
        for path, (text, name) in found.items()
    ]
