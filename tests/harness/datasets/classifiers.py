"""Models whose right answers on a dataset can be worked out by hand."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.onnx_import import load_model


def save_graph(path, nodes, inputs, outputs, **weights):
    """`inputs` and `outputs` map names to (type, shape)."""

    def ports(given):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(t)), shape)
            for name, (t, shape) in given.items()
        ]

    stored = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, path.stem, ports(inputs), ports(outputs), stored)
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


def passing(folder, classes=8, batch=1):
    """Its scores are its input."""
    port = ("float32", (batch, classes))
    nodes = [helper.make_node("Gemm", ["x", "w"], ["y"])]
    weights = np.eye(classes, dtype="f4")
    return load_model(save_graph(folder / "pass.onnx", nodes, {"x": port}, {"y": port}, w=weights))


def colours(folder):
    """Its classes are red, green and blue."""
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["mean"]),
        helper.make_node("Flatten", ["mean"], ["y"]),
    ]
    inputs, outputs = {"x": ("float32", (1, 3, 4, 4))}, {"y": ("float32", (1, 3))}
    return load_model(save_graph(folder / "colours.onnx", nodes, inputs, outputs))
