"""From the bytes of a .pte file to an ONNX model."""

import operator
import struct
from collections import Counter
from collections.abc import Callable
from typing import Any

import onnx

from backend.errors import InputError
from backend.executorch.aten import TRANSLATIONS
from backend.executorch.builder import Builder, UntranslatableError
from backend.executorch.calls import ALIAS, AtenCall, Number, PteProgram
from backend.executorch.program import read_program

NAMESPACES = ("aten", "et_vk", "dim_order_ops", "executorch_prim")
# Sizes of dynamic dimensions. They are worked out now, for the largest shape that the file allows.
ARITHMETIC: dict[str, Callable[..., float]] = {
    ALIAS: lambda value: value,
    "sym_size": lambda tensor, dim: tensor.shape[dim],
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "mod", "neg")},
    "sym_max": max,
    "sym_min": min,
}


def translate_pte(content: bytes) -> onnx.ModelProto:
    """The file has no names, so the inputs are input_0, input_1... and the outputs likewise."""
    try:
        return _translate(read_program(content))
    except (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as e:
        # FlatBuffers has no checksum, so damage shows as any of these.
        raise InputError(f"not a valid ExecuTorch program, or one cut short ({e})") from None


def _translate(program: PteProgram) -> onnx.ModelProto:
    _refuse_unknown(program)
    builder, uses, refused = Builder(), Counter[str](), Counter[str]()
    for index, tensor in enumerate(program.inputs):
        builder.add_input(tensor, f"input_{index}")
    for call in program.calls:
        builder.scope = f"{call.op.strip('_')}_{uses[call.op]}"
        uses[call.op] += 1
        args = _current(call.args)
        if isinstance(call.result, Number):
            call.result.value = ARITHMETIC[call.op](*args)
            continue
        results = call.result if isinstance(call.result, list) else [call.result]
        try:
            made = TRANSLATIONS[call.op](builder, results[0], *args)
        except UntranslatableError as error:
            refused[f"{call.namespace}.{call.op} {error}"] += 1
            made = ["refused"] * len(results)  # carry on, to name all such calls at once
        for tensor, name in zip(results, [made] if isinstance(made, str) else made, strict=False):
            builder.bind(tensor, name)
    builder.scope = "output"
    for index, tensor in enumerate(program.outputs):
        try:
            builder.add_output(tensor, f"output_{index}")
        except UntranslatableError as error:
            refused[f"an output {error}"] += 1
    if refused:
        raise InputError(f"it has ops that do not run: {_listed(refused)}")
    return builder.model()


def _refuse_unknown(program: PteProgram) -> None:
    problems = []
    if program.other_backends:
        problems.append(
            f"it is lowered for {', '.join(sorted(set(program.other_backends)))}, and only Vulkan "
            "delegates can be read. Lower it with VulkanPartitioner alone"
        )
    if unknown := Counter(f"{c.namespace}.{c.op}" for c in program.calls if not _is_known(c)):
        problems.append(f"it has ops that do not run: {_listed(unknown)}")
    if problems:
        raise InputError(". Also, ".join(problems))


def _is_known(call: AtenCall) -> bool:
    known = ARITHMETIC if isinstance(call.result, Number) else TRANSLATIONS
    return call.namespace in NAMESPACES and call.op in known


def _current(value: Any) -> Any:
    if isinstance(value, list):
        return [_current(item) for item in value]
    return value.value if isinstance(value, Number) else value


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({n} times)" if n > 1 else name for name, n in sorted(counts.items()))
