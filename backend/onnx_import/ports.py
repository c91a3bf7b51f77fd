"""Fixes the shapes of a model's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import onnx
from onnx import numpy_helper

from backend.ir.tensor import PORT_TYPES, Tensor
from backend.onnx_import.channels import nhwc_inputs
from backend.onnx_import.rules import MOST_ELEMENTS

Shapes = Mapping[str, tuple[int, ...]]


@dataclass
class Inputs:
    tensors: list[Tensor] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # the names of those that have a fault
    faults: list[str] = field(default_factory=list)  # each is a line of a refusal


def input_names(graph: onnx.GraphProto) -> list[str]:
    weights = {tensor.name for tensor in graph.initializer}  # old files list these as inputs too
    return [info.name for info in graph.input if info.name not in weights]


def by_input(graph: onnx.GraphProto, given: Sequence[Tensor]) -> dict[str, Tensor]:
    """One array feeds a model's one input, whatever its name."""
    names = input_names(graph)
    return {names[0] if len(names) == len(given) == 1 else it.name: it for it in given}


def fix_inputs(graph: onnx.GraphProto, shapes: Shapes) -> Inputs:
    """Writes each input's shape into the graph."""
    names, found = dict.fromkeys(input_names(graph)), Inputs()
    infos = [info for info in graph.input if info.name in names]
    named, wrong, unset = _named_sizes(infos, shapes), list[str](), list[tuple[str, str]]()
    channels_last = nhwc_inputs(graph)
    for info in infos:
        given = shapes.get(info.name)
        sizes = given if given is not None else _sizes(info, named)
        if fault := _fault(info, given, sizes):
            wrong.append(f"its input {info.name} {fault}")
        elif given is None and (None in sizes or not info.type.tensor_type.HasField("shape")):
            wanted = "x".join(str(size or "N") for size in sizes) or "NxN..."
            unset.append(
                (f"{info.name} has the dynamic shape {_text(info)}", f"{info.name}={wanted}")
            )
        else:
            kind, shape = info.type.tensor_type.elem_type, tuple(size or 1 for size in sizes)
            info.type.CopyFrom(onnx.helper.make_tensor_type_proto(kind, shape))
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
            is_planar = len(shape) == 4 and info.name not in channels_last
            found.tensors.append(Tensor(info.name, shape, dtype, 1 if is_planar else -1))
            continue
        found.unknown.append(info.name)
    if stray := [name for name in shapes if name not in names]:
        found.faults.append(f"it has no input named {stray[0]}. Its inputs: {', '.join(names)}")
    if wrong:
        found.faults.append("; ".join(wrong))
    if unset:
        said, options = zip(*unset, strict=True)
        found.faults.append(
            f"its input {', and '.join(said)}. Give each N with --shape {' --shape '.join(options)}"
        )
    return found


def make_constant(graph: onnx.GraphProto, inputs: Inputs, fixed: Tensor) -> None:
    """Turns an input into a weight, so that nothing can feed it another value."""
    assert fixed.value is not None
    inputs.tensors = [tensor for tensor in inputs.tensors if tensor.name != fixed.name]
    graph.input.remove(next(info for info in graph.input if info.name == fixed.name))
    value = numpy_helper.from_array(fixed.value)
    graph.node.insert(0, onnx.helper.make_node("Constant", [], [fixed.name], value=value))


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


def _sizes(info: onnx.ValueInfoProto, named: Mapping[str, int]) -> tuple[int | None, ...]:
    """A first dimension that is still unset is the batch."""
    return tuple(
        dim.dim_value if dim.dim_value > 0 else named.get(dim.dim_param, None if axis else 1)
        for axis, dim in enumerate(info.type.tensor_type.shape.dim)
    )


def _text(info: onnx.ValueInfoProto) -> str:
    dims = info.type.tensor_type.shape.dim
    words = [str(dim.dim_value) if dim.dim_value > 0 else dim.dim_param or "?" for dim in dims]
    text = ("x" if all(dim.dim_value > 0 for dim in dims) else " x ").join(words)
    return text or ("of a scalar" if info.type.tensor_type.HasField("shape") else "?")


def _fault(
    info: onnx.ValueInfoProto, given: tuple[int, ...] | None, sizes: Sequence[int | None]
) -> str:
    declared = info.type.tensor_type
    if not info.type.HasField("tensor_type"):
        return "is not a tensor"
    if (dtype := onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)).name not in PORT_TYPES:
        return f"is {dtype}, not one of {', '.join(PORT_TYPES)}"
    if given is not None:
        dims = declared.shape.dim
        fits = len(given) == len(dims) and all(
            dim.dim_value <= 0 or dim.dim_value == size
            for dim, size in zip(dims, given, strict=True)
        )
        if (declared.HasField("shape") and not fits) or 0 in given:
            wanted = "x".join(map(str, given)) or "a scalar"
            return f"has the shape {_text(info)}, which {wanted} does not fit"
    too_many = prod(size or 1 for size in sizes) > MOST_ELEMENTS
    return f"has over {MOST_ELEMENTS:,} elements" if too_many else ""
