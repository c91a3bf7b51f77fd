"""Load an ONNX file and fix the shapes of its inputs."""

import hashlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from backend.errors import InputError
from backend.ir.tensor import PORT_TYPES, Tensor
from backend.onnx_import.limits import check_structure
from backend.onnx_import.nodes import read_graph
from backend.onnx_import.rules import MOST_ELEMENTS
from backend.onnx_import.weights import Weights, filled, take_weights
from backend.ops.graph import Graph
from backend.passes.fusion import fuse
from backend.passes.patterns import find_patterns
from backend.user_files import LARGEST_MODEL, check_file

Shapes = Mapping[str, tuple[int, ...]]

OTHER_FILES = {
    b"TFL3": "but a LiteRT one. Convert it to ONNX, or time it with --runtime",
    b"PK\x03\x04": "but a zip archive, as a PyTorch checkpoint is. Export it to ONNX or .pt2",
    b"version https://git-lfs": "but a Git LFS pointer. Run `git lfs pull`",
}


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    path: Path
    sha256: str  # of the file and its external weights
    skeleton: onnx.ModelProto  # as saved, with its input shapes fixed, and without `weights`
    weights: Weights
    graph: Graph

    @cached_property
    def proto(self) -> onnx.ModelProto:
        """The whole model, at the cost of another copy of its weights."""
        return filled(self.skeleton, self.weights) if self.weights else self.skeleton

    @cached_property
    def fused_graph(self) -> Graph:
        return fuse(find_patterns(self.graph))

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.graph.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(Tensor(name, t.shape, t.dtype) for name, t in self.graph.outputs.items())


def load_model(path: Path, shapes: Shapes | None = None) -> Model:
    with _blaming(path):
        proto, sha256 = _read_file(path)
        proto, weights = take_weights(proto)
        return _model(path, sha256, proto, weights, shapes or {})


def model_from_proto(proto: onnx.ModelProto, name: str, shapes: Shapes | None = None) -> Model:
    """For a graph that was built in memory. It is changed as load_model changes its own."""
    path = Path(f"{name}.onnx")
    with _blaming(name):
        sha256 = hashlib.sha256(proto.SerializeToString()).hexdigest()
        return _model(path, sha256, proto, {}, shapes or {})


def _model(
    path: Path, sha256: str, proto: onnx.ModelProto, weights: Weights, shapes: Shapes
) -> Model:
    if proto.functions:
        proto = onnx.inliner.inline_local_functions(proto)
    graph = read_graph(proto, weights, _fix_inputs(proto.graph, shapes))
    return Model(path.stem, path, sha256, proto, weights, graph)


@contextmanager
def _blaming(source: Path | str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # a weight that is not finite shows in the result
            yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        # Protobuf accepts most damage, such as names that are not text or types that do not exist.
        raise InputError(f"{source}: not a valid ONNX model ({error!r})") from error


def _read_file(path: Path) -> tuple[onnx.ModelProto, str]:
    try:
        check_file(path, LARGEST_MODEL)
        content = path.read_bytes()
        with ThreadPoolExecutor(1) as pool:  # hashing takes as long as parsing
            hashing = pool.submit(hashlib.sha256, content)
            proto = onnx.load_model_from_string(content)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except DecodeError:
        kinds = (kind for mark, kind in OTHER_FILES.items() if mark in content[:32])
        raise InputError(f"not an ONNX model, {next(kinds, 'or one that was cut short')}") from None
    if not (proto.graph.output and proto.opset_import):
        raise InputError("not a whole ONNX model: it lacks outputs or an opset")
    check_structure(proto, path.parent)
    digest = hashing.result()
    external = [t for t in proto.graph.initializer if t.data_location == t.EXTERNAL]
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(
            f"cannot load its external weights: {error}\nThey must be real files in the model's "
            "folder, not links. Copy the folder with `cp -rL` if they are."
        ) from None
    for tensor in external:
        digest.update(tensor.raw_data)
    return proto, digest.hexdigest()


def _fix_inputs(graph: onnx.GraphProto, shapes: Shapes) -> list[Tensor]:
    weights = {tensor.name for tensor in graph.initializer}  # old files list these as inputs too
    inputs = [info for info in graph.input if info.name not in weights]
    names = [info.name for info in inputs]
    if unknown := [name for name in shapes if name not in names]:
        raise InputError(f"it has no input named {unknown[0]}. Its inputs: {', '.join(names)}")
    named, tensors = _named_sizes(inputs, shapes), []
    for info in inputs:
        declared = info.type.tensor_type
        if not info.type.HasField("tensor_type"):
            raise InputError(f"its input {info.name} is not a tensor")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        if dtype.name not in PORT_TYPES:
            raise InputError(
                f"its input {info.name} is {dtype}, not one of {', '.join(PORT_TYPES)}"
            )
        shape = _input_shape(info, shapes.get(info.name), named)
        if prod(shape) > MOST_ELEMENTS:
            raise InputError(f"its input {info.name} has over {MOST_ELEMENTS:,} elements")
        info.type.CopyFrom(onnx.helper.make_tensor_type_proto(declared.elem_type, shape))
        tensors.append(Tensor(info.name, shape, dtype, 1 if len(shape) == 4 else -1))
    return tensors


def _named_sizes(inputs: list[onnx.ValueInfoProto], shapes: Shapes) -> dict[str, int]:
    """The size of each named dimension, such as sequence_length, for other inputs that share it.

    A name that was given two different sizes is left out.
    """
    sizes: dict[str, set[int]] = {}
    for info in inputs:
        dims = info.type.tensor_type.shape.dim
        for dim, size in zip(dims, shapes.get(info.name, ()), strict=False):
            if dim.dim_param.isidentifier() and dim.dim_param != "None":
                sizes.setdefault(dim.dim_param, set()).add(size)
    return {name: found.pop() for name, found in sizes.items() if len(found) == 1}


def _input_shape(
    info: onnx.ValueInfoProto, given: tuple[int, ...] | None, named: Mapping[str, int]
) -> tuple[int, ...]:
    has_rank = info.type.tensor_type.HasField("shape")
    dims = info.type.tensor_type.shape.dim
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in dims]
    text = (" x " if None in sizes else "x").join(
        str(size or dim.dim_param or "?") for size, dim in zip(sizes, dims, strict=True)
    )
    if given is None:
        sizes = [size or named.get(dim.dim_param) for size, dim in zip(sizes, dims, strict=True)]
        if not has_rank or None in sizes[1:]:
            raise InputError(
                f"its input {info.name} has the dynamic shape {text or '?'}. "
                f"Give the sizes with --shape {info.name}=AxBx..."
            )
        return tuple(size or 1 for size in sizes)  # only the batch can be unset here
    fits = len(given) == len(sizes) and all(
        size in (None, wanted) for size, wanted in zip(sizes, given, strict=True)
    )
    if (has_rank and not fits) or 0 in given:
        wanted = "x".join(map(str, given))
        raise InputError(f"its input {info.name} has the shape {text}, which {wanted} does not fit")
    return tuple(given)
