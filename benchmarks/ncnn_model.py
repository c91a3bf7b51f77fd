"""Writes an ONNX network in ncnn's format, fused as ncnn's own converter would fuse it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.errors import InputError

INPUT, OUTPUT = "in0", "out0"
MAGIC = 7767517
RAW_FLOATS = bytes(4)  # the tag before a block of float32 weights
ACTIVATION, ACTIVATION_VALUES, SHAPE_HINT = 9, 10, 30  # parameter ids
WEIGHTED = ("Convolution", "ConvolutionDepthWise", "InnerProduct")
NEAREST = {
    "mode": b"nearest",
    "nearest_mode": b"floor",
    "coordinate_transformation_mode": b"asymmetric",
}


@dataclass
class NcnnLayer:
    kind: str
    inputs: list[str]
    outputs: list[str]
    parameters: dict[int, Any] = field(default_factory=dict)
    weights: bytes = b""


def write_ncnn(proto: onnx.ModelProto, stem: Path, hints: bool) -> None:
    """Writes STEM.param and STEM.bin. Shape hints let ncnn specialize its shaders."""
    graph = onnx.shape_inference.infer_shapes(proto, data_prop=True).graph
    shapes = {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.value_info, *graph.input, *graph.output)
    }
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [port.name for port in graph.input if port.name not in constants]
    if len(inputs) != 1 or len(graph.output) != 1 or shapes[inputs[0]][0] != 1:
        raise InputError("This benchmark writes only one input, one output and batch 1 for ncnn.")

    uses = Counter(name for node in graph.node for name in node.input)
    layers = [NcnnLayer("Input", [], inputs)]
    makers = {inputs[0]: layers[0]}
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
            continue
        if node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
            continue
        layer, fused = _translate(node, constants, shapes)
        maker = makers[layer.inputs[0]]
        fusable = fused and maker.kind in WEIGHTED and ACTIVATION not in maker.parameters
        # A global pool's result is already flat in ncnn.
        needless = layer.kind == "Flatten" and maker.kind == "Pooling" and 4 in maker.parameters
        gate = makers[layer.inputs[-1]]
        swish = node.op_type == "Mul" and (gate.kind, gate.inputs) == ("Sigmoid", layer.inputs[:1])
        if swish and uses[layer.inputs[-1]] == 1:
            gate.kind, gate.outputs, layer = "Swish", layer.outputs, gate
        elif uses[layer.inputs[0]] == 1 and (fusable or needless):
            maker.parameters.update(fused)
            maker.outputs, layer = layer.outputs, maker
        else:
            layers.append(layer)
        makers[layer.outputs[0]] = layer

    if hints:
        _add_hints(layers, shapes)
    save_layers(layers, {inputs[0]: INPUT, graph.output[0].name: OUTPUT}, stem)


def save_layers(layers: list[NcnnLayer], names: dict[str, str], stem: Path) -> None:
    """`names` has ncnn's names for the inputs and the output."""
    lines = [_line(index, layer, names) for index, layer in enumerate(_with_splits(layers))]
    stem.with_suffix(".param").write_text(
        "\n".join([f"{MAGIC}\n{len(lines)} {len(names)}", *lines])
    )
    stem.with_suffix(".bin").write_bytes(b"".join(layer.weights for layer in layers))


def _translate(
    node: onnx.NodeProto, constants: dict[str, np.ndarray], shapes: dict[str, list[int]]
) -> tuple[NcnnLayer, dict[int, Any]]:
    """The node as a layer and, for an activation, as parameters of the layer before it."""
    given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    tensors = [name for name in node.input if name and name not in constants]
    values = [constants[name] for name in node.input if name in constants]
    rank = len(shapes.get(node.input[0], ()))

    def layer(kind: str, parameters: dict[int, Any]) -> NcnnLayer:
        weights = b"".join(v.astype("<f4").tobytes() for v in values) if kind in WEIGHTED else b""
        return NcnnLayer(
            kind, tensors, [node.output[0]], parameters, weights and RAW_FLOATS + weights
        )

    top, left, bottom, right = given.get("pads", [0] * 4) if rank == 4 else [0] * 4
    plain_window = rank == 4 and given.get("auto_pad", b"NOTSET") == b"NOTSET"
    stride, dilation = given.get("strides", [1, 1]), given.get("dilations", [1, 1])
    match node.op_type:
        case "Conv" if plain_window and len(tensors) == 1:
            channels, _, height, width = values[0].shape
            window = {1: width, 11: height, 2: dilation[1], 12: dilation[0]}
            window |= {3: stride[1], 13: stride[0], 4: left, 14: top, 15: right, 16: bottom}
            parameters = {0: channels, **window, 5: len(values) - 1, 6: values[0].size}
            if given.get("group", 1) == 1:
                return layer("Convolution", parameters), {}
            return layer("ConvolutionDepthWise", {**parameters, 7: given["group"]}), {}
        case "Gemm" if given.get("transB") and len(tensors) == 1:
            parameters = {0: len(values[0]), 1: len(values) - 1, 2: values[0].size}
            return layer("InnerProduct", parameters), {}
        case "MaxPool" if plain_window and not given.get("ceil_mode"):
            height, width = given["kernel_shape"]
            window = {1: width, 11: height, 2: stride[1], 12: stride[0]}
            return layer("Pooling", {**window, 3: left, 13: top, 14: right, 15: bottom, 5: 1}), {}
        case "GlobalAveragePool":
            return layer("Pooling", {0: 1, 4: 1}), {}
        case "ReduceMean" if rank == 4 and {
            axis % 4 for axis in (values[0] if values else given.get("axes", ()))
        } == {2, 3}:
            return layer("Pooling", {0: 1, 4: 1}), {}
        case "Flatten" | "Reshape" if len(shapes.get(node.output[0], ())) == 2:
            return layer("Flatten", {}), {}
        case "Add" | "Mul" if len(tensors) == 2:
            return layer("BinaryOp", {0: 0 if node.op_type == "Add" else 2}), {}
        case "Concat" if rank == 4 and given["axis"] == 1 and not values:
            return layer("Concat", {}), {}
        case "Resize" if rank == 4 and given == NEAREST and values[-1].tolist() == [1, 1, 2, 2]:
            return layer("Interp", {0: 1, 1: 2.0, 2: 2.0}), {}
        case "Identity":
            return layer("Noop", {}), {}
        case "Relu":
            return layer("ReLU", {}), {ACTIVATION: 1}
        case "Clip" if len(values) == 2:
            limits = [float(value) for value in values]
            fused = {ACTIVATION: 3, ACTIVATION_VALUES: limits}
            return layer("Clip", dict(enumerate(limits))), fused
        case "Sigmoid":
            return layer("Sigmoid", {}), {ACTIVATION: 4}
        case "HardSwish":
            fused = {ACTIVATION: 6, ACTIVATION_VALUES: [1 / 6, 0.5]}
            return layer("HardSwish", {0: 1 / 6, 1: 0.5}), fused
        case "HardSigmoid":
            return layer("HardSigmoid", {0: given.get("alpha", 0.2), 1: given.get("beta", 0.5)}), {}
    raise InputError(f"This benchmark cannot write {node.op_type} node '{node.name}' for ncnn.")


def _add_hints(layers: list[NcnnLayer], shapes: dict[str, list[int]]) -> None:
    for layer in layers:
        _, channels, *plane = shapes[layer.outputs[0]]
        flat = math.prod(plane) == 1  # ncnn keeps pooled features as vectors
        layer.parameters[SHAPE_HINT] = [1, channels, 1, 1] if flat else [3, *plane[::-1], channels]


def _with_splits(layers: list[NcnnLayer]) -> list[NcnnLayer]:
    """In ncnn a blob has one reader, so a Split layer makes a blob for each."""
    uses = Counter(name for layer in layers for name in layer.inputs)
    copies: dict[str, list[str]] = {}
    result = []
    for layer in layers:
        layer.inputs = [copies[name].pop() if name in copies else name for name in layer.inputs]
        result.append(layer)
        (name,) = layer.outputs
        if uses[name] > 1:
            copies[name] = [f"{name} {copy}" for copy in range(uses[name])]
            hint = {k: v * uses[name] for k, v in layer.parameters.items() if k == SHAPE_HINT}
            result.append(NcnnLayer("Split", [name], list(copies[name]), hint))
    return result


def _line(index: int, layer: NcnnLayer, names: dict[str, str]) -> str:
    blobs = [names.setdefault(name, f"blob{len(names)}") for name in layer.inputs + layer.outputs]
    words = [layer.kind, f"layer{index}", str(len(layer.inputs)), str(len(layer.outputs)), *blobs]
    for key, value in layer.parameters.items():
        # An array goes under -23300 minus its id, with its length first.
        key, items = (
            (-23300 - key, [len(value), *value]) if isinstance(value, list) else (key, [value])
        )
        words.append(
            f"{key}=" + ",".join(f"{v:e}" if isinstance(v, float) else str(v) for v in items)
        )
    return " ".join(words)
