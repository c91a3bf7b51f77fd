"""Load an ONNX file and fix the shapes of its inputs."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.onnx_import.branches import take_branches
from backend.onnx_import.cutting import cut
from backend.onnx_import.limits import check_structure
from backend.onnx_import.nodes import read_graph
from backend.onnx_import.ports import Shapes, by_input, fix_inputs
from backend.onnx_import.rules import type_of
from backend.onnx_import.subgraphs import every_graph
from backend.onnx_import.weights import Weights, filled, take_weights
from backend.ops.graph import Graph
from backend.ops.quantized_conv import QuantizedConv
from backend.passes.fusion import fuse
from backend.passes.patterns import find_patterns
from backend.user_files import LARGEST_MODEL, check_file

OTHER_FILES = {
    b"ORTM": "but one in onnxruntime's own .ort format. Give the .onnx file that it was made from",
    b"TFL3": "but a LiteRT one. Give it a name that ends in .tflite",
    b"PK\x03\x04": "but a zip archive, as a PyTorch checkpoint is. Export it to ONNX or .pt2",
    b"version https://git-lfs": "but a Git LFS pointer. Run `git lfs pull`",
}


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    path: Path
    sha256: str  # of the file and its external weights, and of any cut and `fixed`
    skeleton: onnx.ModelProto  # standard ONNX, with its input shapes fixed, and without `weights`
    weights: Weights
    as_saved: tuple[onnx.ModelProto, Weights]  # those two, before any node was rewritten
    graph: Graph
    # The inputs whose given values chose a branch or a size. They are constants now.
    fixed: Mapping[str, np.ndarray]

    @cached_property
    def proto(self) -> onnx.ModelProto:
        """The whole model with its own nodes, at the cost of another copy of its weights."""
        skeleton, weights = self.as_saved
        return filled(skeleton, weights) if weights else skeleton

    @cached_property
    def fused_graph(self) -> Graph:
        return fuse(find_patterns(self.graph))

    @property
    def has_integer_layers(self) -> bool:
        """Whether a convolution or a product has quantized inputs and weights, as int8 needs."""
        return any(isinstance(op, QuantizedConv) and op.is_integer for op in self.graph.ops)

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.graph.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(Tensor(name, t.shape, t.dtype) for name, t in self.graph.outputs.items())


def load_model(
    path: Path,
    shapes: Shapes | None = None,
    outputs: Sequence[str] = (),
    given: Sequence[Tensor] = (),
) -> Model:
    """`outputs` cuts it at those tensors. `given` is the user's input, with any single values."""
    with _blaming(path):
        proto, sha256 = _read_file(path)
        proto, weights = take_weights(proto)
        return _model(path, sha256, proto, weights, shapes or {}, outputs, given)


def model_from_proto(proto: onnx.ModelProto, name: str, shapes: Shapes | None = None) -> Model:
    """For a graph that was built in memory. It is changed as load_model changes its own."""
    path = Path(f"{name}.onnx")
    with _blaming(name):
        sha256 = hashlib.sha256(proto.SerializeToString()).hexdigest()
        return _model(path, sha256, proto, {}, shapes or {})


def _model(
    path: Path,
    sha256: str,
    proto: onnx.ModelProto,
    weights: Weights,
    shapes: Shapes,
    outputs: Sequence[str] = (),
    given: Sequence[Tensor] = (),
) -> Model:
    if proto.functions:
        proto = onnx.inliner.inline_local_functions(proto)
    arrays = by_input(proto.graph, given)
    inputs = fix_inputs(proto.graph, {**{name: it.shape for name, it in arrays.items()}, **shapes})
    wanted, fixed = outputs or [info.name for info in proto.graph.output], {}
    branches = any(node.op_type == "If" for node in proto.graph.node)
    if branches or any(tensor.value is not None for tensor in given):
        fixed = take_branches(proto, weights, inputs, arrays, wanted)
    if outputs or branches or fixed:
        weights = cut(proto.graph, wanted, weights)
    graph, skeleton, kept = read_graph(proto, weights, inputs)
    for info in (*proto.graph.output, *skeleton.graph.output) if outputs else ():
        info.type.CopyFrom(type_of(graph.outputs[info.name]))
    if outputs or fixed:
        about = sha256, list(outputs), {name: value.item() for name, value in fixed.items()}
        sha256 = hashlib.sha256(repr(about).encode()).hexdigest()
    return Model(path.stem, path, sha256, skeleton, kept, (proto, weights), graph, fixed)


@contextmanager
def _blaming(source: Path | str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # a weight that is not finite shows in the result
            yield
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise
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
    stored = (tensor for graph in every_graph(proto.graph) for tensor in graph.initializer)
    external = [t for t in stored if t.data_location == t.EXTERNAL]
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
