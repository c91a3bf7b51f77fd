"""The conformance cases: single ops, side by side in one graph so that they share a load."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.onnx_import import Model
from backend.planning.planner import tuning_candidates
from backend.recipe import Recipe

Shape = tuple[int, ...]
_random = np.random.default_rng(6)


@dataclass(frozen=True)
class OpCase:
    name: str
    op: str
    # A shape is an input, an array a constant, and a case an op that is fused into this one.
    operands: tuple["Shape | np.ndarray | OpCase", ...]
    attributes: dict[str, Any] = field(default_factory=dict)


def _weights(*shape: int) -> np.ndarray:
    return (_random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def _conv(
    name: str, x: Shape | OpCase, weights: np.ndarray, bias: float | None = None, **more: Any
) -> OpCase:
    # Distinct biases: with 0.5 in each channel, an offset of 0.5 once passed for the right answer.
    biases = () if bias is None else (bias + 0.11 * np.arange(len(weights), dtype=np.float32),)
    pads = [side // 2 for side in weights.shape[2:]] * 2
    return OpCase(name, "Conv", (x, weights, *biases), {"pads": pads, **more})


def _heads(tokens: int, order: list[int]) -> OpCase:
    return OpCase("", "Transpose", ((2, tokens, 3, 8),), {"perm": order})


def _rounded(name: str, x: Shape | OpCase, scale: float, zero: int) -> OpCase:
    levels = np.array(scale, "f4"), np.array(zero, np.int8)
    return OpCase(name, "DequantizeLinear", (OpCase("", "QuantizeLinear", (x, *levels)), *levels))


def _integer_conv(name: str, x: Shape, shape: Shape, **more: Any) -> OpCase:
    codes = np.random.default_rng(8).integers(-127, 128, shape, np.int8)
    scales = np.linspace(0.001, 0.002, len(codes), dtype="f4")
    weights = OpCase("", "DequantizeLinear", (codes, scales), {"axis": 0})
    pads = [side // 2 for side in shape[2:]] * 2
    conv = OpCase("", "Conv", (_rounded("", x, 1 / 31, -9), weights), {"pads": pads, **more})
    return _rounded(name, conv, 1 / 47, 5)


SMALL, ODD = (1, 3, 8, 8), (2, 7, 5, 9)
MIX = _weights(10, 7, 1, 1)
_CODES = np.arange(7 * 5, dtype=np.int8).reshape(7, 5)
_TABLE = OpCase("", "DequantizeLinear", (_CODES, np.array(0.03, "f4")))
_RESIZING = np.zeros(0, "f4"), np.array([1, 1, 2, 2], "f4")
_PLACES = OpCase("", "ArgMax", (ODD,), {"axis": 1})
CASES = (
    # Those that were written by hand to hunt the PowerVR fault of ExecuTorch #17299.
    OpCase("x + 1", "Add", (SMALL, np.array(1, "f4"))),
    OpCase("x * 0.5", "Mul", (SMALL, np.array(0.5, "f4"))),
    _conv("conv, zero weights", SMALL, np.zeros((4, 3, 3, 3), "f4")),
    _conv("conv 1x1, identity", SMALL, np.eye(3, dtype="f4").reshape(3, 3, 1, 1)),
    _conv("conv 3x3, no bias", SMALL, _weights(4, 3, 3, 3)),
    _conv("conv 3x3, bias", SMALL, _weights(4, 3, 3, 3), 0.5),
    _conv("conv 3x3, all ones", SMALL, np.ones((4, 3, 3, 3), "f4")),
    _conv("conv 3 to 16 at 224x224", (1, 3, 224, 224), _weights(16, 3, 3, 3), 0.3),
    OpCase("linear 16 to 4", "Gemm", ((1, 16), _weights(4, 16), _weights(4)), {"transB": 1}),
    # Each kernel family, at sizes that fill no texel, tile or workgroup.
    _conv("conv 5x3, stride 2", (2, 7, 11, 9), _weights(13, 7, 5, 3), -0.7, strides=[2, 2]),
    _conv(
        "conv, 3 groups, dilated", (1, 9, 7, 10), _weights(6, 3, 3, 3), group=3, dilations=[2, 2]
    ),
    _conv("conv 1x1, 131 deep", (1, 131, 3, 1), _weights(5, 131, 1, 1), 0.2),
    _conv("conv 3x3, Winograd", ODD, _weights(13, 7, 3, 3), 0.6),
    _conv("depthwise 3x3", (1, 5, 13, 7), _weights(5, 1, 3, 3), 0.4, group=5),
    _conv("depthwise 5x5, stride 2", ODD, _weights(7, 1, 5, 5), -0.3, group=7, strides=[2, 2]),
    OpCase("add", "Add", (ODD, ODD)),
    OpCase("multiply, broadcast", "Mul", (ODD, (2, 7, 1, 1))),
    OpCase("tanh, saturated", "Tanh", ((1, 5, 3, 3),)),
    OpCase("hard swish", "HardSwish", (ODD,)),
    OpCase("max pool", "MaxPool", (ODD,), {"kernel_shape": [3, 3], "pads": [1] * 4}),
    OpCase("average pool", "AveragePool", (ODD,), {"kernel_shape": [2, 3], "strides": [2, 2]}),
    OpCase("global mean", "GlobalAveragePool", ((1, 6, 17, 19),)),
    OpCase("softmax", "Softmax", ((3, 257),)),
    OpCase("layer norm", "LayerNormalization", ((2, 5, 33), _weights(33), _weights(33))),
    OpCase("matrix product", "MatMul", ((2, 3, 5, 7), (2, 3, 7, 9))),
    OpCase("maximum of rows", "ReduceMax", (ODD,), {"axes": [2]}),
    OpCase("gather", "Gather", (ODD, np.array([6, 0, 3, 3, 5])), {"axis": 1}),
    OpCase("transpose", "Transpose", (ODD,), {"perm": [0, 3, 1, 2]}),
    OpCase("concat", "Concat", (ODD, (2, 2, 5, 9)), {"axis": 1}),
    # Two ops in one kernel.
    _conv("depthwise, then 1x1", _conv("", ODD, _weights(7, 1, 3, 3), 0.2, group=7), MIX, 0.3),
    _conv("gate, then 1x1", OpCase("", "Mul", ((1, 7, 5, 9), (1, 7, 1, 1))), MIX, -0.4),
    OpCase("product of heads", "MatMul", (_heads(5, [0, 2, 1, 3]), _heads(9, [0, 2, 3, 1]))),
    OpCase("softmax, masked", "Softmax", (OpCase("", "Add", ((2, 3, 5, 7), (2, 1, 1, 7))),)),
    # Quantized layers, which int8 computes in integers.
    _integer_conv("quantized conv 3x3", ODD, (13, 7, 3, 3)),
    _integer_conv("quantized depthwise", ODD, (7, 1, 3, 3), group=7),
    _rounded("quantize", ODD, 1 / 31, -9),
    OpCase("dynamic quantize", "DynamicQuantizeLinear", (ODD,)),
    OpCase("quantized table", "Gather", (_TABLE, _PLACES)),
    # Kernels that fewer models use.
    OpCase("bilinear", "Resize", (ODD, *_RESIZING), {"mode": "linear"}),
    OpCase("arctangent", "Atan", (ODD,)),
    OpCase("top 3", "TopK", (ODD, np.array([3]))),
    OpCase("running sum", "CumSum", (ODD, np.array(3))),
    OpCase("scatter", "ScatterElements", (ODD, _PLACES, (2, 1, 5, 9)), {"axis": 1}),
    OpCase("grid sample", "GridSample", (ODD, (2, 3, 5, 2))),
    OpCase("GRU", "GRU", ((4, 1, 6), _weights(1, 15, 6), _weights(1, 15, 5)), {"hidden_size": 5}),
    OpCase("pad", "Pad", (ODD, np.array([0, 1, 1, 2, 0, 0, 2, 1]))),
)
# The outputs that these must have beside the one that is checked.
SPARE_OUTPUTS = {"DynamicQuantizeLinear": 2, "TopK": 1}
# Some drivers work tanh out from exp(2x), which overflows.
INPUT_SCALES = {"Tanh": 40}


def preferring(algorithms: Collection[str], model: Model, variant: Recipe) -> Recipe:
    """Every layer that can use one of these algorithms does, whatever its size."""
    choices = {
        key: choice
        for key, candidates in tuning_candidates(model, variant).items()
        for choice in reversed(candidates)  # so that the most promising one stays
        if choice.algorithm in algorithms
    }
    return replace(variant, choices=choices)


def conformance_graph() -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """The graph and its inputs. Each case's node and output have the case's name."""
    random = np.random.default_rng(7)
    nodes, weights, inputs = [], [], {}

    def add(case: OpCase, result: str) -> None:
        names = [f"{result}/{index}" for index in range(len(case.operands))]
        for name, operand in zip(names, case.operands, strict=True):
            if isinstance(operand, OpCase):
                add(operand, name)
            elif isinstance(operand, np.ndarray):
                weights.append(numpy_helper.from_array(operand, name))
            else:
                inputs[name] = INPUT_SCALES.get(case.op, 1) * random.standard_normal(operand, "f4")
        spare = [f"{result}/spare{index}" for index in range(SPARE_OUTPUTS.get(case.op, 0))]
        nodes.append(helper.make_node(case.op, names, [result, *spare], result, **case.attributes))

    for case in CASES:
        add(case, case.name)
    single = onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        nodes,
        "conformance",
        [helper.make_tensor_value_info(name, single, x.shape) for name, x in inputs.items()],
        [onnx.ValueInfoProto(name=case.name) for case in CASES],
        weights,
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets), inputs
