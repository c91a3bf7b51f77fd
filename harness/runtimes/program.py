"""An outside runtime joined to one model: the files to push, and the command to run."""

import hashlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from backend.cache import cached_file
from harness.runtimes.runtime import MODEL_NAME, Runtime
from harness.support.files import file_hash
from harness.workloads import Workload

PLACEHOLDER = re.compile(r"\{(\w+)\}")
COUNTS = ("runs", "warmup", "all_runs")
Values = Mapping[str, str]


@dataclass(frozen=True)
class OutsideProgram:
    runtime: Runtime
    binary: Path
    model: Path
    files: dict[str, Path]  # by their names in the working folder
    words: list[tuple[str, Values]]  # each argument, and what fills it but for the counts
    workload: Workload | None
    unchecked: str  # why its outputs are not judged, if they are not

    @property
    def output_files(self) -> list[str]:
        """One for each of the model's outputs, in their order."""
        if self.unchecked or not self.workload:
            return []
        numbers = range(len(self.workload.model.outputs))
        return [self.runtime.outputs.replace("{index}", str(number)) for number in numbers]

    def takes(self, *placeholders: str) -> bool:
        return any(f"{{{name}}}" in word for word, _ in self.words for name in placeholders)

    def command(self, runs: int, warmup: int) -> str:
        """For a shell in the working folder. Every name in it is quoted."""
        counts = dict(zip(COUNTS, map(str, (runs, warmup, runs + warmup)), strict=True))
        words = [_fill(word, counts | dict(values)) for word, values in self.words]
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.runtime.env.items()]
        libraries = 'LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
        steps = [f"export {setting}" for setting in (*settings, libraries)]
        if self.output_files:  # those of the launch before must not pass for this one's
            steps.append(shlex.join(["rm", "-f", "--", *self.output_files]))
        return " && ".join([*steps, "exec " + shlex.join([f"./{self.binary.name}", *words])])

    def files_hash(self) -> str:
        """A hash of all that decides the program's time, apart from the binary and the device."""
        pushed = sorted(file_hash(path) for path in self.files.values() if path != self.binary)
        words = [_fill(word, {**values, "model": ""}) for word, values in self.words]
        return hashlib.sha256(repr((pushed, words, self.runtime.env)).encode()).hexdigest()


def prepare_program(runtime: Runtime, workload: Workload | None) -> OutsideProgram:
    """InputError for whatever can be known to be wrong before it runs."""
    binary, model = runtime.file("binary", runtime.binary), _model_file(runtime, workload)
    unchecked = _why_unchecked(runtime, workload)
    arguments = [*runtime.arguments, *([] if unchecked else runtime.check_arguments)]
    arguments += runtime.more_arguments

    paths = [binary, model, *(runtime.file("files", text) for text in runtime.files)]
    values = {"model": f"./{model.name}"}
    of_inputs: list[Values] = []
    if workload:
        inputs = _input_files(workload)
        paths += inputs if any(re.search(r"\{inputs?\}", word) for word in arguments) else []
        shapes = [port.shape for port in workload.model.inputs]
        values["inputs"] = ",".join(path.name for path in inputs)
        values["whc_shapes"] = ",".join(map(_innermost_first, shapes))
        of_inputs = [
            {"input": path.name, "input_name": port.name, "shape": "x".join(map(str, port.shape))}
            for path, port in zip(inputs, workload.model.inputs, strict=True)
        ]
        if not unchecked and len(workload.model.outputs) > 1 and "{index}" not in runtime.outputs:
            raise runtime.mistake(
                f"{workload.name} has several outputs: put {{index}} in `outputs`"
            )

    files: dict[str, Path] = {}
    for path in paths:
        if files.setdefault(path.name, path) != path:
            raise runtime.mistake(f"two of its files are called {path.name}")
    words = [
        (word, filling)
        for word in arguments
        for filling in _fillings(runtime, word, values | runtime.values, of_inputs)
    ]
    return OutsideProgram(runtime, binary, model, files, words, workload, unchecked)


def _fillings(runtime: Runtime, word: str, values: Values, inputs: list[Values]) -> list[Values]:
    """One, or one for each input if the argument speaks of an input."""
    lacking = set(PLACEHOLDER.findall(word)) - {*COUNTS, *values}
    if not lacking:
        return [values]
    if inputs and lacking <= inputs[0].keys():
        return [{**one, **values} for one in inputs]
    known = [*COUNTS, *values, *(inputs[0] if inputs else ())]
    raise runtime.mistake(
        f"nothing fills {{{min(lacking - set(known))}}}. Set it under [values]"
        + (f", or use {', '.join(known)}" if inputs else ", or give `bench run` the MODEL")
    )


def _fill(word: str, values: Values) -> str:
    """In one pass, so that braces in a file's name stay as they are."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)


def _model_file(runtime: Runtime, workload: Workload | None) -> Path:
    if runtime.model or not workload:
        name = workload.name if workload else ""
        return runtime.file("model", runtime.model.replace(MODEL_NAME, name))
    if runtime.model_suffix in ("", ".onnx"):
        # Not the user's file: this one holds its weights, and has the shapes of this run.
        return _cached("model.onnx", workload.model.proto.SerializeToString())
    if not workload.argument.endswith(runtime.model_suffix):
        raise runtime.mistake(f"`model` must name the {runtime.model_suffix} file to run")
    return Path(workload.argument).absolute()


def _why_unchecked(runtime: Runtime, workload: Workload | None) -> str:
    if not runtime.outputs:
        return "it gives no outputs"
    if not workload:
        return "the run has no MODEL to be the reference"
    if workload.synthetic and runtime.model:
        return "its model cannot have the weights of a built-in one"
    return ""


def _input_files(workload: Workload) -> list[Path]:
    return [
        _cached(f"input-{number}.bin", workload.inputs[port.name].tobytes())
        for number, port in enumerate(workload.model.inputs)
    ]


def _cached(name: str, content: bytes) -> Path:
    folder = f"runtimes/{hashlib.sha256(content).hexdigest()}"
    return cached_file(folder, name, lambda path: path.write_bytes(content))


def _innermost_first(shape: tuple[int, ...]) -> str:
    """Such as [224,224,3]: without a batch of one."""
    sides = shape[1:] if len(shape) > 1 and shape[0] == 1 else shape
    return f"[{','.join(map(str, reversed(sides)))}]"
