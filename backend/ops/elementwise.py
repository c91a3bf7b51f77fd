"""Activations on their own, and arithmetic on two tensors with broadcasting."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from backend.layer import Layer, Target, fit_grid
from backend.ops.activation import NO_ACTIVATION, Activation, Kind
from backend.ops.base import Node, Op, reads
from backend.ops.remap import emit_expand, emit_reshape
from backend.tensor import Tensor
from backend.variant import Variant

LARGEST = float(np.finfo(np.float32).max)


class Operation(IntEnum):
    """The same numbers as in shaders/elementwise.comp."""

    COPY = 0
    ADD = 1
    SUB = 2
    MUL = 3
    DIV = 4


@dataclass(kw_only=True, eq=False)
class Elementwise(Op):
    """activation(operation(*inputs)). Each side of an input's layout is the output's or 1."""

    operation: Operation = Operation.COPY
    activation: Activation = NO_ACTIVATION

    def lower(self, variant: Variant, target: Target) -> Layer:
        out = self.output.layout
        broadcast = [self.inputs[index].layout != out for index in (0, -1)]
        return Layer(
            "elementwise",
            fit_grid(out.pixels, out.slices, target),
            tuple(self.inputs),
            self.output,
            constants=(self.operation, self.activation.kind, *broadcast),
            parameters=self.activation.parameters,
            flops=self.output.size,
        )


def emit_binary(node: Node, operation: Operation, left: Tensor, right: Tensor) -> Tensor:
    shape = np.broadcast_shapes(left.shape, right.shape)

    def operand(tensor: Tensor) -> Tensor:
        aligned = emit_reshape(node, tensor, (1,) * (len(shape) - len(tensor.shape)) + tensor.shape)
        # Past rank 4 several axes share the layout's height, and must broadcast together.
        if aligned.layout.height != 1 and aligned.shape[2:-1] != shape[2:-1]:
            return emit_expand(node, aligned, shape)
        return aligned

    inputs = [operand(left), operand(right)]
    return node.emit(Elementwise(inputs=inputs, output=node.temporary(shape), operation=operation))


@reads("Add", "Sub", "Mul", "Div")
def read_binary(node: Node) -> None:
    emit_binary(node, Operation[node.op_type.upper()], node.input(0), node.input(1))


def emit_activation(node: Node, kind: Kind, alpha: float = 0.0, beta: float = 0.0) -> None:
    activation = Activation(kind, alpha, beta)
    node.emit(Elementwise(inputs=[node.input(0)], output=node.output, activation=activation))


@reads("Relu", "Sigmoid", "Tanh")
def read_plain_activation(node: Node) -> None:
    emit_activation(node, Kind[node.op_type.upper()])


@reads("LeakyRelu")
def read_leaky_relu(node: Node) -> None:
    emit_activation(node, Kind.LEAKY_RELU, node.attributes.get("alpha", 0.01))


@reads("Clip")
def read_clip(node: Node) -> None:
    low, high = node.argument("min", 1, -LARGEST), node.argument("max", 2, LARGEST)
    emit_activation(node, Kind.CLIP, np.ravel(low)[0], np.ravel(high)[0])


@reads("HardSigmoid")
def read_hard_sigmoid(node: Node) -> None:
    alpha, beta = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    emit_activation(node, Kind.HARD_SIGMOID, alpha, beta)


@reads("HardSwish")
def read_hard_swish(node: Node) -> None:
    emit_activation(node, Kind.HARD_SWISH, 1 / 6, 0.5)
