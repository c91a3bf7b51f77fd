"""Replaces each If by one of its branches, where the shapes or a given input decide which.

Such an input may also decide a size, as a Range's limit does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.onnx_import.nodes import Walk
from backend.onnx_import.ports import Inputs, make_constant
from backend.onnx_import.subgraphs import defined_in
from backend.onnx_import.weights import Weights


def take_branches(
    model: onnx.ModelProto,
    weights: Weights,
    inputs: Inputs,
    given: Mapping[str, Tensor],
    outputs: Sequence[str],
) -> dict[str, np.ndarray]:
    """Changes the model. Returns the inputs that decided, which it now holds as constants."""
    graph, fixed = model.graph, dict[str, np.ndarray]()
    while True:
        known = defined_in(graph)
        wanted = [name for name in outputs if name in known]
        if len(wanted) < len(outputs):  # the others may be inside a branch
            wanted += [info.name for info in graph.output]
        walk = Walk(model, weights, inputs, wanted)
        nodes = onnx.GraphProto(node=walk.nodes).node
        del graph.node[:]
        graph.node.extend(nodes)
        values = {name: given[name].value for name in walk.switches if name in given}
        ports = [port for port in inputs.tensors if values.get(port.name) is not None]
        if not ports:
            return fixed
        for port in ports:
            fixed[port.name] = value = _as_input(np.asarray(values[port.name]), port)
            make_constant(graph, inputs, replace(port, value=value))


def _as_input(value: np.ndarray, port: Tensor) -> np.ndarray:
    converted = value.astype(port.dtype).reshape(port.shape)
    if not (port.is_float or converted == value):
        raise InputError(f"its input {port.name} is {port.dtype}, which cannot hold {value.item()}")
    return converted
