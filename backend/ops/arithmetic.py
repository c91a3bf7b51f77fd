"""The ONNX nodes that work element by element."""

from functools import reduce

import numpy as np

from backend.ir.tensor import BOOL, INT, Tensor
from backend.ops.activation import Activation, ActivationKind
from backend.ops.base import Node, reads
from backend.ops.elementwise import Operation, emit_elementwise

LARGEST = float(np.finfo(np.float32).max)
# Booleans are the integers 0 and 1.
RENAMED = {"Sum": "ADD", "Mean": "ADD", "And": "MIN", "Or": "MAX", "IsNaN": "IS_NAN"}
WRAPPING = ("Add", "Sub", "Mul", "Div", "Abs", "Neg")  # their result may leave a short type


def _operation(node: Node) -> Operation:
    return Operation[RENAMED.get(node.op_type, node.op_type.upper())]


def _operands(node: Node) -> list[Tensor]:
    return [node.input(index) for index in range(len(node.inputs))]


@reads("Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "Mean", "And", "Or", "PRelu")
def read_arithmetic(node: Node) -> Tensor:
    result = reduce(lambda a, b: emit_elementwise(node, _operation(node), a, b), _operands(node))
    if node.op_type == "Mean":
        count = node.literal(len(node.inputs), result.dtype)
        return emit_elementwise(node, Operation.DIV, result, count)
    return emit_wrap(node, result) if node.op_type in WRAPPING else result


@reads("Mod")
def read_mod(node: Node) -> Tensor:
    operation = Operation.FMOD if node.attributes.get("fmod") else Operation.MOD
    return emit_elementwise(node, operation, *_operands(node))


@reads("Pow", limits="a float base")
def read_pow(node: Node) -> Tensor:
    base, exponent = node.float_input(0), node.input(1)
    if (
        exponent.value is not None
        and exponent.rank <= base.rank
        and exponent.value.tolist() in (2, [2])
    ):
        return emit_elementwise(node, Operation.MUL, base, base)
    return emit_elementwise(node, Operation.POW, base, exponent)


@reads("Abs", "Neg", "Sign")
def read_signed(node: Node) -> Tensor:
    result = emit_elementwise(node, _operation(node), *_operands(node))
    return emit_wrap(node, result) if node.op_type in WRAPPING else result


@reads("Floor", "Ceil", "Round", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sin", "Cos")
@reads("Softplus", "IsNaN", "Expm1", "Log1p")
def read_function(node: Node) -> Tensor:
    return emit_elementwise(node, _operation(node), node.float_input(0), dtype=node.output.dtype)


@reads("IsInf")
def read_is_infinite(node: Node) -> Tensor:
    source, signs = node.float_input(0), {"detect_positive": np.inf, "detect_negative": -np.inf}
    wanted = [value for name, value in signs.items() if node.attributes.get(name, 1)]
    if len(wanted) == 2:
        source = emit_elementwise(node, Operation.ABS, source)
    elif not wanted:
        return node.literal(np.zeros(source.shape, BOOL))
    infinity = node.literal(wanted[0], np.float32)
    return emit_elementwise(node, Operation.EQUAL, source, infinity, dtype=BOOL)


@reads("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
def read_comparison(node: Node) -> Tensor:
    operands = [node.input(0), node.input(1)][:: -1 if "Greater" in node.op_type else 1]
    operation = Operation.LESS_OR_EQUAL if "OrEqual" in node.op_type else Operation.LESS
    if node.op_type == "Equal":
        operation = Operation.EQUAL
    return emit_elementwise(node, operation, *operands, dtype=BOOL)


@reads("Not", "Xor")
def read_logic(node: Node) -> Tensor:
    differing = node.optional(1) or node.literal(True)
    difference = emit_elementwise(node, Operation.SUB, node.input(0), differing)
    return emit_elementwise(node, Operation.NONZERO, difference)


@reads("Where")
def read_where(node: Node) -> Tensor:
    return emit_elementwise(node, Operation.WHERE, node.input(1), node.input(2), node.input(0))


@reads("Cast", "CastLike")
def read_cast(node: Node) -> Tensor:
    source, wanted = node.input(0), node.output
    if wanted.dtype == BOOL and source.dtype != BOOL:
        return emit_elementwise(node, Operation.NONZERO, source, dtype=BOOL)
    if source.is_float != wanted.is_float:
        return emit_elementwise(node, Operation.COPY, source, dtype=wanted.dtype)
    if not np.can_cast(source.dtype, wanted.dtype):
        return emit_wrap(node, source)
    return source  # all floats share one form on the GPU, and all integers another


def emit_wrap(node: Node, value: Tensor) -> Tensor:
    """Wraps an integer around, if the node's output has fewer bits than the GPU's 32."""
    dtype = node.output.dtype
    if dtype.kind not in "iu" or dtype.itemsize >= 4:
        return value
    least, count = np.iinfo(dtype).min, 256**dtype.itemsize
    for operation, number in (
        (Operation.SUB, least),
        (Operation.MOD, count),
        (Operation.ADD, least),
    ):
        if number:
            value = emit_elementwise(node, operation, value, node.literal(number), dtype=INT)
    return value


def _activate(node: Node, kind: ActivationKind, alpha: float = 0.0, beta: float = 0.0) -> Tensor:
    activation = Activation(kind, alpha, beta)
    return emit_elementwise(node, Operation.COPY, node.float_input(0), activation=activation)


@reads("Relu", "Sigmoid", "Tanh", limits="floats")
def read_plain_activation(node: Node) -> Tensor:
    return _activate(node, ActivationKind[node.op_type.upper()])


@reads("LeakyRelu")
def read_leaky_relu(node: Node) -> Tensor:
    return _activate(node, ActivationKind.LEAKY_RELU, node.attributes.get("alpha", 0.01))


@reads("Gelu")
def read_gelu(node: Node) -> Tensor:
    by_tanh = node.attributes.get("approximate") == "tanh"
    return _activate(node, ActivationKind.GELU_TANH if by_tanh else ActivationKind.GELU)


@reads("Clip")
def read_clip(node: Node) -> Tensor:
    result, bounds = (
        node.input(0),
        {Operation.MAX: node.optional(1), Operation.MIN: node.optional(2)},
    )
    if result.is_float and all(
        bound is None or bound.value is not None for bound in bounds.values()
    ):
        low, high = node.argument("min", 1, -LARGEST), node.argument("max", 2, LARGEST)
        return _activate(node, ActivationKind.CLIP, np.ravel(low)[0], np.ravel(high)[0])
    for operation, bound in bounds.items():
        if bound:
            result = emit_elementwise(node, operation, result, bound)
    return result


@reads("Selu")
def read_selu(node: Node) -> Tensor:
    source, alpha = node.float_input(0), node.attributes.get("alpha", 1.6732632)
    zero = node.literal(0, np.float32)
    curve = emit_elementwise(
        node, Operation.EXPM1, emit_elementwise(node, Operation.MIN, source, zero)
    )
    result = emit_elementwise(node, Operation.MUL, curve, node.literal(alpha, np.float32))
    result = emit_elementwise(node, Operation.ADD, result, _activate(node, ActivationKind.RELU))
    gamma = node.literal(node.attributes.get("gamma", 1.050701), np.float32)
    return emit_elementwise(node, Operation.MUL, result, gamma)


@reads("HardSigmoid")
def read_hard_sigmoid(node: Node) -> Tensor:
    alpha, beta = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    return _activate(node, ActivationKind.HARD_SIGMOID, alpha, beta)


@reads("HardSwish")
def read_hard_swish(node: Node) -> Tensor:
    return _activate(node, ActivationKind.HARD_SWISH, 1 / 6, 0.5)
