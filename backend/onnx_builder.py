"""Collects the ONNX nodes that a model in another format is translated to."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.errors import InputError
from backend.user_files import LARGEST_MODEL, MOST_NODES

OPSET, IR_VERSION = 21, 10


class UntranslatableError(Exception):
    """A known op, used in a way that has no translation. The text completes its name."""


def onnx_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def tensor_info(
    name: str, dtype: np.dtype, shape: Sequence[int | str] | None
) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx_type(dtype), shape)


class OnnxBuilder:
    """A format's subclass adds the file's own tensors as operands."""

    def __init__(self, name: str) -> None:
        self.scope = "input"  # nodes are named after the op that they translate
        self._graph = onnx.GraphProto(name=name)
        self._uses: Counter[str] = Counter()
        self._constant_bytes = 0

    def node(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a name, a tensor, an array, a list of indices, or None if left out."""
        return self.results_of(op, 1, *inputs, **attributes)[0]

    def results_of(self, op: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """As `node`, for an op with several outputs."""
        if len(self._graph.node) >= MOST_NODES:
            raise InputError(f"its translation has over {MOST_NODES:,} nodes")
        names = [self._operand(value) for value in inputs]
        while names and not names[-1]:
            names.pop()
        outputs = [self._unique(op) for _ in range(count)]
        self._graph.node.append(helper.make_node(op, names, outputs, outputs[0], **attributes))
        return outputs

    def model(self) -> onnx.ModelProto:
        """Shape inference checks the nodes against the shapes that were declared for them."""
        domains = sorted({node.domain for node in self._graph.node} - {""})
        opsets = [helper.make_opsetid("", OPSET), *(helper.make_opsetid(d, 1) for d in domains)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION)
        try:
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError as error:
            first = str(error).splitlines()[0]
            raise InputError(f"its translation disagrees with its own shapes: {first}") from None
        return model

    def _operand(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.array(value, np.int64) if isinstance(value, list | int) else np.asarray(value)
        self._constant_bytes += array.nbytes  # a file may use the same bytes any number of times
        if self._constant_bytes >= LARGEST_MODEL:
            raise InputError("its weights must be under 2 GiB once translated")
        self._graph.initializer.append(numpy_helper.from_array(array, self._unique("constant")))
        return self._graph.initializer[-1].name

    def _unique(self, what: str) -> str:
        name = f"{self.scope}/{what}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"
