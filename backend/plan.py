"""A plan: the flat list of resources, pipelines and dispatches that the runner replays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# Where a buffer lives: on the GPU, where the CPU writes it, or where the CPU reads it.
Memory = Literal["device", "upload", "readback"]
ImageFormat = Literal["rgba16f", "rgba32f"]
Descriptor = Literal["storage_buffer", "uniform_buffer", "sampled_image", "storage_image"]


@dataclass(frozen=True)
class Buffer:
    size: int
    memory: Memory = "device"
    # The first content of a device buffer: bytes of the plan, or an offset in the weights file.
    content: bytes | int | None = None


@dataclass(frozen=True)
class Image:
    """A 2D image that is both sampled and stored. It stays in the general layout."""

    width: int
    height: int
    format: ImageFormat
    linear: bool = False


@dataclass(frozen=True)
class Pipeline:
    spirv: bytes
    constants: tuple[int, ...]  # 32-bit specialization constants, with ids from 0
    descriptors: tuple[Descriptor, ...]  # set 0, with bindings from 0
    push_size: int


@dataclass(frozen=True)
class Binding:
    resource: int  # index in Plan.resources
    offset: int = 0  # offset and size are for buffers only
    size: int = 0


@dataclass(frozen=True)
class Dispatch:
    pipeline: int  # index in Plan.pipelines
    bindings: tuple[Binding, ...]
    groups: tuple[int, int, int]
    push: bytes = b""
    barrier: bool = True  # wait for all earlier dispatches and their writes
    new_submit: bool = False  # start another submit here, to stay under GPU watchdogs
    layer: int = 0  # index in Plan.layers


@dataclass(frozen=True)
class Port:
    """A model input or output. It fills one upload or readback buffer, in C order."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    resource: int


@dataclass(frozen=True)
class LayerInfo:
    """What some dispatches compute. It is for reports; the runner never sees it."""

    nodes: tuple[str, ...]  # the model's own node names
    kernel: str
    flops: int
    bytes_moved: int
    inputs: tuple[str, ...] = ()  # the model's own tensors that it reads
    output: str | None = None  # and writes; None for a value from inside a node
    tuning_key: str | None = None  # equal for layers of the same op and shape


@dataclass(frozen=True)
class Readout:
    """How to copy one layer's value out of a plan. See readouts.py; the runner never sees it."""

    pipeline: Pipeline
    meta: bytes
    dispatches: tuple[Dispatch, ...]  # each binds only the value
    name: str  # the model's, for the value
    shape: tuple[int, ...]
    dtype: str
    size: int  # in bytes


@dataclass(frozen=True)
class Plan:
    resources: tuple[Buffer | Image, ...]
    pipelines: tuple[Pipeline, ...]
    dispatches: tuple[Dispatch, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    weights: Path | None = None  # a file named by the SHA-256 of its content
    features: tuple[str, ...] = ()  # the optional device features to enable; see gpu.py
    layers: tuple[LayerInfo, ...] = ()
    single_uploads: bool = False  # one upload a submit, for drivers that lose batched ones
    readouts: tuple[Readout, ...] = ()
