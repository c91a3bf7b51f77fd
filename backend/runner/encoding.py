"""A plan as the bytes that src/plan.c reads: little-endian fields, each aligned to four bytes."""

import math
import os
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import get_args

import numpy as np

from backend.errors import InputError
from backend.plan import (
    Buffer,
    Descriptor,
    Dispatch,
    Image,
    ImageFormat,
    Memory,
    Pipeline,
    Plan,
    Port,
)

LINEAR_IMAGE, OPTIMAL_IMAGE = 3, 4  # they follow the three kinds of Memory
NO_CONTENT, INLINE_CONTENT, FILE_CONTENT = range(3)


def encode_plan(
    plan: Plan, inputs: Mapping[str, np.ndarray], weights_path: str, patience_s: float
) -> bytes:
    """`weights_path` is where the runner finds the weights; `patience_s` bounds its GPU waits."""
    return b"".join(
        [
            _words(math.ceil(patience_s * 1000)),
            _list(_blob(name.encode()) for name in plan.features),
            _words(plan.single_uploads),
            _blob(os.fsencode(weights_path) + b"\0"),
            _list(_image(r) if isinstance(r, Image) else _buffer(r) for r in plan.resources),
            _list(_pipeline(pipeline) for pipeline in plan.pipelines),
            _list(_dispatch(dispatch) for dispatch in plan.dispatches),
            _list(_words(port.resource) + _input(port, inputs) for port in plan.inputs),
            _list(struct.pack("<IQ", port.resource, port_size(port)) for port in plan.outputs),
        ]
    )


def encode_inputs(plan: Plan, inputs: Mapping[str, np.ndarray]) -> bytes:
    return b"".join(_input(port, inputs) for port in plan.inputs)


def port_size(port: Port) -> int:
    return math.prod(port.shape) * np.dtype(port.dtype).itemsize


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def _blob(data: bytes) -> bytes:
    return _words(len(data)) + data + bytes(-len(data) % 4)


def _list(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return _words(len(listed)) + b"".join(listed)


def _image(image: Image) -> bytes:
    kind = LINEAR_IMAGE if image.linear else OPTIMAL_IMAGE
    return _words(kind, get_args(ImageFormat).index(image.format), image.width, image.height)


def _buffer(buffer: Buffer) -> bytes:
    head = struct.pack("<IQ", get_args(Memory).index(buffer.memory), buffer.size)
    if buffer.content is None:
        return head + _words(NO_CONTENT)
    if isinstance(buffer.content, bytes):
        return head + _words(INLINE_CONTENT) + _blob(buffer.content)
    return head + struct.pack("<IQ", FILE_CONTENT, buffer.content)


def _pipeline(pipeline: Pipeline) -> bytes:
    constants = _words(*(int(value) & 0xFFFFFFFF for value in pipeline.constants))
    descriptors = _list(_words(get_args(Descriptor).index(d)) for d in pipeline.descriptors)
    record = _blob(pipeline.spirv) + _blob(constants) + _words(pipeline.push_size) + descriptors
    return record + _words(zlib.adler32(record))


def _dispatch(dispatch: Dispatch) -> bytes:
    head = _words(dispatch.pipeline, *dispatch.groups, dispatch.barrier, dispatch.new_submit)
    bindings = _list(struct.pack("<IQQ", b.resource, b.offset, b.size) for b in dispatch.bindings)
    return head + _blob(dispatch.push) + bindings


def _input(port: Port, inputs: Mapping[str, np.ndarray]) -> bytes:
    value = inputs[port.name]
    if value.shape != port.shape or value.dtype != np.dtype(port.dtype):
        raise InputError(
            f"Input {port.name} is {value.dtype} {list(value.shape)}, "
            f"but the model takes {port.dtype} {list(port.shape)}."
        )
    return _blob(value.tobytes())
