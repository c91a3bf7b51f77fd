"""From the bytes of a .tflite file to an ONNX model."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnx

from backend.errors import InputError
from backend.onnx_builder import UntranslatableError
from backend.tflite.builder import LiteBuilder
from backend.tflite.graph import LiteCall
from backend.tflite.operators import TRANSLATIONS
from backend.tflite.reader import read_graph, read_root

MOST_SIGNATURES = 256
# On a constant these only say how it is stored.
UNPACKING = ("DEQUANTIZE", "DENSIFY")


def signature_names(content: bytes) -> list[str]:
    with _damage_refused():
        signatures = read_root(content).signatures
        if len(signatures) > MOST_SIGNATURES:
            raise InputError(f"it has over {MOST_SIGNATURES} signatures")
        return [signature.name for signature in signatures]


def translate_tflite(content: bytes, signature: int = 0) -> onnx.ModelProto:
    """An operator with no translation becomes a node that the importer refuses by its name."""
    with _damage_refused():
        graph = read_graph(content, signature)
        builder, outputs = LiteBuilder(graph), set(graph.outputs.values())
        for name, tensor in graph.inputs.items():
            if tensor.type.isupper():
                raise InputError(f"its input {name} holds {tensor.type.lower()} values")
            builder.add_input(tensor, name)
        for call in graph.calls:
            builder.scope = f"{call.op}_{call.place}"
            is_unpacking = call.op in UNPACKING and call.output not in outputs
            if is_unpacking and call.inputs[0].data is not None:
                source = call.inputs[0]
                call.output.data, call.output.type = source.data, source.type
                call.output.shape, call.output.quantization = source.shape, source.quantization
            else:
                _add_call(builder, call)
        builder.scope = "output"
        for name, tensor in graph.outputs.items():
            builder.add_output(tensor, name)
        return builder.model()


def _add_call(builder: LiteBuilder, call: LiteCall) -> None:
    for tensor in call.outputs:
        tensor.data = None  # some converters give computed tensors a buffer too
    try:
        if call.op not in TRANSLATIONS:
            raise UntranslatableError
        for tensor in (*call.inputs, *call.outputs):
            tensor.check_type()
        made = TRANSLATIONS[call.op](builder, call)
    except UntranslatableError as error:
        builder.add_untranslated(call, str(error))
    except (IndexError, ValueError):
        if builder.is_whole:
            raise
        builder.add_untranslated(call, "of unknown shape")  # as files leave it after a custom op
    else:
        for tensor, name in zip(
            call.outputs, [made] if isinstance(made, str) else made, strict=True
        ):
            builder.bind(tensor, name)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        *(struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
        UntranslatableError,
    ) as error:
        # FlatBuffers has no checksum, so damage shows as any of these.
        raise InputError(f"not a valid LiteRT model, or one cut short ({error})") from None
