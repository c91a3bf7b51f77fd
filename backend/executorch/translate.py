"""From a .pte file to an ONNX model."""

import operator
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from backend.errors import InputError
from backend.executorch.aten import TRANSLATIONS
from backend.executorch.builder import Builder
from backend.executorch.calls import ALIAS, AtenCall, Number, PteProgram, PteTensor
from backend.executorch.program import read_program
from backend.executorch.weight_files import WeightFiles, files_beside
from backend.onnx_builder import UntranslatableError

KNOWN_VERSIONS = "vkbench knows the files of ExecuTorch 1.4 to 1.7"
MOST_NAMED = 30  # ops in one refusal
# Sizes of dynamic dimensions. They are worked out now, for the largest shape that the file allows.
ARITHMETIC: dict[str, Callable[..., float]] = {
    ALIAS: lambda value: value,
    "sym_size": lambda tensor, dim: tensor.shape[dim],
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "mod", "neg")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "truediv")},
    "sym_max": max,
    "sym_min": min,
}


def translate_pte(path: Path) -> onnx.ModelProto:
    """The file has no names, so the inputs are input_0, input_1... and the outputs likewise."""
    with _refusing_damage(), np.errstate(all="ignore"):  # a scalar may be too large for its type
        return _translate(read_program(path.read_bytes(), WeightFiles(path).read))


def weight_files(path: Path) -> list[Path]:
    """The .ptd files that the program's weights come from."""
    if not files_beside(path):
        return []
    weights = WeightFiles(path)
    with _refusing_damage():
        read_program(path.read_bytes(), weights.read)
    return weights.used


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as e:
        # FlatBuffers has no checksum, so damage shows as any of these.
        raise InputError(
            f"not a valid ExecuTorch program, or one cut short ({e}). {KNOWN_VERSIONS}"
        ) from None


def _translate(program: PteProgram) -> onnx.ModelProto:
    _refuse_unknown(program)
    builder, uses, refused = Builder(), Counter[str](), Counter[str]()
    constants: dict[PteTensor, PteTensor] = {}  # results that are known now
    for index, tensor in enumerate(program.inputs):
        builder.add_input(tensor, f"input_{index}")
    for call in program.calls:
        builder.scope = f"{call.op.strip('_')}_{uses[call.op]}"
        uses[call.op] += 1
        args = _current(call.args, constants)
        if isinstance(call.result, Number):
            call.result.value = ARITHMETIC[call.op](*args)
            continue
        builder.results = results = call.result if isinstance(call.result, list) else [call.result]
        try:
            made = TRANSLATIONS[call.key](builder, results[0], *args)
        except UntranslatableError as error:
            refused[f"{call.namespace}.{call.op} {error}"] += 1
            made = ["refused"] * len(results)  # carry on, to name all such calls at once
        if isinstance(made, PteTensor):
            constants[results[0]] = made
            continue
        for tensor, name in zip(results, [made] if isinstance(made, str) else made, strict=False):
            constants.pop(tensor, None)
            builder.bind(tensor, name)
    builder.scope = "output"
    for index, tensor in enumerate(program.outputs):
        try:
            if tensor in constants:
                builder.bind(tensor, builder.read(constants[tensor]))
            builder.add_output(tensor, f"output_{index}")
        except UntranslatableError as error:
            refused[f"an output {error}"] += 1
    if refused:
        raise InputError(_do_not_run(refused))
    return builder.model()


def _refuse_unknown(program: PteProgram) -> None:
    problems = []
    if program.other_backends:
        problems.append(
            f"it is lowered for {', '.join(sorted(set(program.other_backends)))}, and only Vulkan "
            "delegates can be read. Lower it with VulkanPartitioner alone"
        )
    if unknown := Counter(f"{c.namespace}.{c.op}" for c in program.calls if not _is_known(c)):
        problems.append(_do_not_run(unknown))
    if problems:
        raise InputError(". Also, ".join(problems))


def _is_known(call: AtenCall) -> bool:
    known = ARITHMETIC if isinstance(call.result, Number) else TRANSLATIONS
    return call.key in known


def _current(value: Any, constants: dict[PteTensor, PteTensor]) -> Any:
    if isinstance(value, list):
        return [_current(item, constants) for item in value]
    if isinstance(value, PteTensor):
        return constants.get(value, value)
    return value.value if isinstance(value, Number) else value


def _do_not_run(counts: Counter[str]) -> str:
    names = [f"{name} ({n} times)" if n > 1 else name for name, n in sorted(counts.items())]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED:] = [f"and {len(names) - MOST_NAMED} more"]
    return f"it has ops that do not run: {', '.join(names)}. {KNOWN_VERSIONS}"
