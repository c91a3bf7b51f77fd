"""Seeded random ONNX graphs, each with an input, on which healthy kernels must never be wrong.

A graph grows by moves: one op, or a few that the backend fuses or that strain half precision.
onnxruntime runs each node as it is added. A move that it refuses, or that nears the end of half's
range, is taken back, since an overflow is rightly called wrong.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from backend.errors import InputError
from harness.accuracy.cpu import run_on_cpu

OPSET, MOST_VALUES, LARGEST = 21, 30_000, 2000
SIDES, CHANNELS = (1, 2, 5, 7, 12, 19), (1, 3, 4, 6, 10, 16, 33, 72)
INPUTS = {
    "noise": lambda noise: noise,
    "more noise": lambda noise: 3 * noise,
    "pixels": lambda noise: np.round(255 / (1 + np.exp(noise))) / 255,
    "sparse": lambda noise: np.maximum(noise - 1, 0),
    "offset": lambda noise: 20 + noise,
    "nearly flat": lambda noise: 0.7 + noise / 500,
    "flat": lambda noise: 0 * noise + 0.7,
    "faint": lambda noise: noise / 1000,
}
MOVES = []


class Unfit(Exception):
    """The move does not suit the tensor."""


class Draft:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.values, self.stored, self.inputs = [], {}, {}, {}
        self.constants = set()  # values that nodes make from stored ones alone

    def one_of(self, *options):
        return options[self.random.integers(len(options))]

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def noise(self, *shape):
        return self.random.standard_normal(shape)

    def new_input(self, shape):
        name, style = f"x{len(self.inputs)}", self.one_of(*INPUTS, "noise", "noise", "pixels")
        value = np.asarray(INPUTS[style](self.noise(*shape)), np.float32)
        self.inputs[name] = self.values[name] = value
        return name

    def shape(self, x, *ranks):
        if ranks and self.values[x].ndim not in ranks:
            raise Unfit
        return self.values[x].shape

    def axis(self, x):
        return int(self.random.integers(len(self.shape(x, 1, 2, 3, 4, 5))))

    def companion(self, x):
        """An earlier tensor, a new input or a constant, that broadcasts to x."""
        shape = self.shape(x)
        twins = [n for n, it in self.values.items() if it.shape == shape and it.dtype.kind == "f"]
        twins = [name for name in twins if name not in self.constants]
        if len(twins) > 1 and self.maybe():
            return self.one_of(*twins)
        shape = [side if self.maybe() else 1 for side in shape]
        return self.new_input(shape) if self.maybe(0.3) else self.noise(*shape)

    def add(self, op, *operands, **attributes):
        """Operands that are not names are stored in the model."""
        name = f"{op}{len(self.nodes)}"
        inputs = map(self._named, operands)
        return self.append(helper.make_node(op, inputs, [name], name, **attributes))

    def append(self, node):
        name = node.name
        proto, inputs = self._model([node], node.output)
        try:
            (results,) = run_on_cpu(name, proto, [inputs])
        except InputError:
            raise Unfit from None
        value = results[name]
        if not (0 < value.size <= MOST_VALUES and np.abs(value.astype(float)).max() < LARGEST):
            raise Unfit
        self.nodes.append(node)
        self.values |= results
        return name

    def attempt(self, move, x):
        before = list(self.nodes), dict(self.values)
        try:
            return move(self, x)
        except Unfit:
            self.nodes, self.values = before
            return x

    def finished(self, last):
        """The model and its inputs. Whatever no node reads is an output."""
        read = {name for node in self.nodes for name in node.input}
        outputs = [node.name for node in self.nodes if node.name not in read or node.name == last]
        return self._model(self.nodes, outputs)

    def _named(self, operand):
        if isinstance(operand, str):
            return operand
        value, name = np.asarray(operand), f"c{len(self.stored)}"
        self.stored[name] = value.astype(np.float32) if value.dtype.kind == "f" else value
        return name

    def _model(self, nodes, outputs):
        made = {name for node in nodes for name in node.output}
        read = dict.fromkeys(name for node in nodes for name in node.input if name not in made)
        inputs = {name: self.values[name] for name in read if name in self.values}
        ports = [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
            for n, it in inputs.items()
        ]
        stored = [numpy_helper.from_array(self.stored[n], n) for n in read if n in self.stored]
        ends = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph, opsets = helper.make_graph(nodes, "random", ports, ends, stored), [("", OPSET)]
        opsets = [helper.make_opsetid(*opset) for opset in opsets]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets), inputs


def random_graph(seed):
    return grown(Draft(seed))


def grown(g):
    batch, channels = g.one_of(1, 1, 1, 2), g.one_of(*CHANNELS)
    image = batch, channels, g.one_of(*SIDES), g.one_of(*SIDES)
    tokens, rows = (batch, g.one_of(*SIDES), channels), (batch, g.one_of(10, 300, 1500))
    x = g.new_input(g.one_of(image, image, image, tokens, tokens, rows))
    length = g.random.integers(3, 14)
    while sum("uantize" not in node.op_type for node in g.nodes) < length:
        x = g.attempt(g.one_of(*MOVES), x)
    return g.finished(g.attempt(labels, x) if g.maybe(0.15) else x)


def move(times=1):
    return lambda function: MOVES.extend([function] * times) or function


@move(4)
def activation(g, x):
    g.shape(x, 1, 2, 3, 4, 5)  # ONNX's definition of Celu turns a scalar into a vector
    smooth = "Celu Elu Erf Gelu Mish Selu Sigmoid Softplus Softsign Tanh Sin Cos Exp"
    kinked = "Abs HardSigmoid HardSwish LeakyRelu Neg Relu Relu Relu Clip Clip"
    op = g.one_of(*smooth.split(), *kinked.split())
    return g.add(op, x, *(g.one_of((0.0, 6.0), (-0.3, 0.3)) if op == "Clip" else ()))


@move(3)
def arithmetic(g, x):
    if g.maybe(0.15):
        return g.add("Mul", x, g.one_of(0.01, 0.125, 5.0, 30.0, g.add("Sigmoid", x)))
    return g.add(g.one_of("Add", "Add", "Sub", "Mul", "Mul", "Max", "Min"), x, g.companion(x))


def _window(g, rank):
    size = g.one_of(1, 2, 3, 3, 3, 5)
    pads = [g.one_of(0, size // 2)] * 2 * rank
    return {"kernel_shape": [size] * rank, "strides": [g.one_of(1, 1, 2)] * rank, "pads": pads}


@move(5)
def convolution(g, x):
    _, channels, *sides = g.shape(x, 3, 4)
    window, groups = _window(g, len(sides)), g.one_of(1, 1, channels, math.gcd(channels, 2))
    outputs = groups * (g.one_of(*CHANNELS, channels) if groups < 3 else g.one_of(1, 1, 2))
    op, shape = "Conv", (outputs, channels // groups, *window["kernel_shape"])
    if g.maybe(0.15):
        op, shape = "ConvTranspose", (channels, outputs // groups, *shape[2:])
    weights = g.noise(*shape) / math.sqrt(math.prod(shape[1:]))
    bias = [g.noise(outputs) / 3] * g.maybe()
    y = g.add(
        op, x, weights, *bias, group=groups, dilations=[g.one_of(1, 1, 2)] * len(sides), **window
    )
    return g.attempt(g.one_of(activation, arithmetic, batch_norm), y) if g.maybe(0.7) else y


@move()
def batch_norm(g, x):
    channels = g.shape(x, 2, 3, 4)[1]
    variance = g.random.uniform(0.05, 3, channels)
    return g.add("BatchNormalization", x, *g.noise(3, channels), variance)


@move(2)
def pool(g, x):
    rank = len(g.shape(x, 3, 4)) - 2
    if g.maybe(0.3):
        return g.add("Mul", x, g.add("HardSigmoid", g.add("GlobalAveragePool", x)))
    op = g.one_of("AveragePool", "MaxPool")
    counting = {"count_include_pad": g.one_of(0, 1)} if op == "AveragePool" else {}
    return g.add(op, x, **_window(g, rank), **counting)


@move(3)
def linear(g, x):
    depth, width = g.shape(x, 2, 3, 4)[-1], g.one_of(*CHANNELS)
    weights = g.noise(depth, width) / math.sqrt(depth)
    if len(g.shape(x)) == 2:
        return g.add("Gemm", x, weights.T, g.noise(width), transB=1, alpha=g.one_of(1.0, 0.5))
    return g.add("Add", g.add("MatMul", x, weights), g.noise(width))


@move()
def attention(g, x):
    *_, length, depth = g.shape(x, 3, 4)
    order = [*range(len(g.shape(x)))]
    keys = g.add("Transpose", x, perm=[*order[:-2], order[-1], order[-2]])
    scores = g.add("Mul", g.add("MatMul", x, keys), depth**-0.5)
    if g.maybe():
        scores = g.add("Add", scores, np.triu(np.full((length, length), -1000.0), 1))
    return g.add("MatMul", g.add("Softmax", scores), x)


@move(3)
def norm(g, x):
    shape, epsilon = g.shape(x, 2, 3, 4), g.one_of(1e-5, 1e-6, 1e-12, 1e-3)
    match g.one_of("layer", "instance", "group", "centred", "rms", "length"):
        case "layer":
            return g.add("LayerNormalization", x, *g.noise(2, shape[-1]), epsilon=epsilon)
        case "instance":
            return g.add("InstanceNormalization", x, *g.noise(2, shape[1]))
        case "group":
            groups = math.gcd(g.shape(x, 3, 4)[1], 2)
            return g.add("GroupNormalization", x, *g.noise(2, shape[1]), num_groups=groups)
        case "length":
            return g.add("Div", x, g.add("Clip", g.add("ReduceL2", x, [-1]), epsilon))
        case "centred":
            x = g.add("Sub", x, g.add("ReduceMean", x, [-1]))
    variance = g.add("ReduceMean", g.add("Pow", x, 2.0), [-1])
    return g.add("Div", x, g.add("Sqrt", g.add("Add", variance, epsilon)))


@move()
def softmax(g, x):
    return g.add(g.one_of("Softmax", "LogSoftmax"), x, axis=g.axis(x))


@move(2)
def reduction(g, x):
    op = g.one_of("Mean", "Mean", "Sum", "Max", "Min", "L1", "L2", "LogSumExp", "SumSquare", "Prod")
    return g.add("Reduce" + op, x, sorted({g.axis(x), g.axis(x)}), keepdims=g.one_of(0, 1, 1))


@move(2)
def steep(g, x):
    """Functions that make much of a small error near zero."""
    op = g.one_of("Abs", "Relu", "Sigmoid", "Softmax", "Softplus")
    positive = g.add("Add", g.add(op, x), g.one_of(1e-10, 1e-6, 1e-3, 0.5))
    op = g.one_of("Log", "Log", "Sqrt", "Reciprocal", "Pow")
    return g.add(op, positive, *[g.one_of(0.3, -0.5, 1.5)] * (op == "Pow"))


def _mask(g, x):
    op = g.one_of("Greater", "Less", "GreaterOrEqual", "LessOrEqual", "Equal")
    if g.maybe(0.2):
        return g.add(op, x, g.add("ReduceMax", x, [g.axis(x)]))
    return g.add(op, x, g.one_of(0.0, 0.3, g.companion(x)))


@move(2)
def jump(g, x):
    match g.one_of("step", "where", "gate", "best"):
        case "step":
            return g.add(g.one_of("Floor", "Ceil", "Round", "Sign", "ThresholdedRelu", "Shrink"), x)
        case "where":
            return g.add("Where", _mask(g, x), x, g.companion(x))
        case "gate":
            return g.add("Mul", x, g.add("Cast", _mask(g, x), to=TensorProto.FLOAT))
    axis = g.axis(x)
    return g.add("GatherElements", x, g.add("ArgMax", x, axis=axis), axis=axis)


def labels(g, x):
    y = _mask(g, x) if g.maybe() else g.add(g.one_of("ArgMax", "ArgMin"), x, axis=g.axis(x))
    return g.add("Cast", y, to=g.one_of(TensorProto.INT32, TensorProto.FLOAT)) if g.maybe() else y


@move(4)
def rearrangement(g, x):
    shape, axis = g.shape(x), g.axis(x)
    match g.one_of("transpose", "reshape", "slice", "join", "pad", "gather", "resize"):
        case "transpose":
            return g.add("Transpose", x, perm=g.random.permutation(len(shape)).tolist())
        case "reshape":
            return g.add("Reshape", x, [*shape[:axis], -1, *[1] * g.maybe(0.2)])
        case "slice":
            return g.add("Slice", x, [g.one_of(0, 1)], [shape[axis]], [axis], [g.one_of(1, 2)])
        case "join":
            return g.add("Concat", x, activation(g, x), axis=axis)
        case "pad":
            mode = g.one_of("constant", "edge")
            return g.add("Pad", x, [1, 2], g.one_of(0.0, 0.3), [axis], mode=mode)
        case "gather":
            return g.add("Gather", x, g.random.integers(shape[axis], size=5), axis=axis)
    scales = [1, 1, *[g.one_of(0.5, 2.0, 1.5)] * (len(g.shape(x, 4)) - 2)]
    return g.add("Resize", x, "", scales, mode=g.one_of("nearest", "linear", "cubic"))
