"""Load an ONNX file and fix the shapes of its inputs."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from backend.errors import InputError
from backend.fusion import fuse
from backend.graph import Graph
from backend.onnx_nodes import MOST_ELEMENTS, read_graph
from backend.tensor import FLOAT, Tensor

LARGEST_FILE = 2**31 - 1  # protobuf's own limit, which also binds the CPU reference


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    path: Path
    sha256: str  # of the file and its external weights
    proto: onnx.ModelProto  # as saved, with its weights loaded and its input shapes fixed
    graph: Graph

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.graph.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(Tensor(name, t.shape, t.dtype) for name, t in self.graph.outputs.items())


def load_model(path: Path, shapes: Mapping[str, tuple[int, ...]] | None = None) -> Model:
    try:
        proto, sha256 = _read_file(path)
        graph = read_graph(proto, _fix_inputs(proto.graph, shapes or {}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        # Protobuf accepts most damage, such as names that are not text or types that do not exist.
        raise InputError(f"{path}: not a valid ONNX model ({error!r})") from None
    return Model(path.stem, path, sha256, proto, fuse(graph))


def _read_file(path: Path) -> tuple[onnx.ModelProto, str]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError("an ONNX file cannot be larger than 2 GiB")
        content = path.read_bytes()
        proto = onnx.load_model_from_string(content)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except DecodeError:
        raise InputError("not an ONNX model, or one that was cut short") from None
    if not (proto.graph.output and proto.opset_import):
        raise InputError("not a whole ONNX model: it lacks outputs or an opset")
    digest = hashlib.sha256(content)
    external = [t for t in proto.graph.initializer if t.data_location == t.EXTERNAL]
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"cannot load its external weights: {error}") from None
    for tensor in external:
        digest.update(tensor.raw_data)
    if proto.functions:
        proto = onnx.inliner.inline_local_functions(proto)
    return proto, digest.hexdigest()


def _fix_inputs(graph: onnx.GraphProto, shapes: Mapping[str, tuple[int, ...]]) -> list[Tensor]:
    weights = {tensor.name for tensor in graph.initializer}  # old files list these as inputs too
    inputs = [info for info in graph.input if info.name not in weights]
    names = [info.name for info in inputs]
    if unknown := [name for name in shapes if name not in names]:
        raise InputError(f"it has no input named {unknown[0]}. Its inputs: {', '.join(names)}")
    tensors = []
    for info in inputs:
        declared = info.type.tensor_type
        if declared.elem_type != onnx.TensorProto.FLOAT:
            kind = onnx.TensorProto.DataType.Name(declared.elem_type).lower()
            raise InputError(f"its input {info.name} is {kind}; only float32 inputs run")
        shape = _input_shape(info, shapes.get(info.name))
        if prod(shape) > MOST_ELEMENTS:
            raise InputError(f"its input {info.name} has over {MOST_ELEMENTS:,} elements")
        info.type.CopyFrom(onnx.helper.make_tensor_type_proto(declared.elem_type, shape))
        tensors.append(Tensor(info.name, shape, FLOAT))
    return tensors


def _input_shape(info: onnx.ValueInfoProto, given: tuple[int, ...] | None) -> tuple[int, ...]:
    has_rank = info.type.tensor_type.HasField("shape")
    dims = info.type.tensor_type.shape.dim
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in dims]
    text = "x".join(
        str(size or dim.dim_param or "?") for size, dim in zip(sizes, dims, strict=True)
    )
    if given is None:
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
