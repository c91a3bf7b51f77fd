"""Ops that only move values: reshapes, transposes, broadcasts and constant padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from backend.layer import Layer, Target, fit_grid
from backend.ops.base import Node, NodeError, Op, reads
from backend.tensor import Tensor, constant
from backend.variant import Variant

MOST_AXES = 6  # the length of `axes` in shaders/remap.comp


class Axis(NamedTuple):
    """Along an output axis, index i reads the input at (i + start) * stride, if within limit."""

    size: int
    stride: int
    start: int
    limit: int


@dataclass(kw_only=True, eq=False)
class Remap(Op):
    axes: tuple[Axis, ...] = ()  # none for a reshape
    fill: float = 0.0

    @property
    def is_view(self) -> bool:
        return not self.axes and self.inputs[0].layout == self.output.layout

    def lower(self, variant: Variant, target: Target) -> Layer | None:
        if self.is_view:
            return None
        out, size = self.output.layout, self.output.size
        axes = self.axes or (Axis(size, 1, 0, size),)
        table = [*reversed(axes), *[Axis(1, 0, 0, 1)] * (MOST_AXES - len(axes))]
        return Layer(
            "remap",
            fit_grid(out.pixels, out.slices, target),
            tuple(self.inputs),
            self.output,
            constants=(len(axes),),
            parameters=(*(number for axis in table for number in axis), float(self.fill)),
        )


def input_axes(tensor: Tensor) -> list[Axis]:
    if len(tensor.shape) > MOST_AXES:
        raise NodeError(f"its input has more than {MOST_AXES} axes")
    shape = tensor.shape
    return [Axis(size, prod(shape[i + 1 :]), 0, size) for i, size in enumerate(shape)]


def emit_remap(node: Node, source: Tensor, axes: Sequence[Axis], fill: float = 0.0) -> Tensor:
    output = node.temporary(tuple(axis.size for axis in axes))
    return node.emit(Remap(inputs=[source], output=output, axes=tuple(axes), fill=fill))


def emit_reshape(node: Node, source: Tensor, shape: tuple[int, ...]) -> Tensor:
    if source.shape == shape:
        return source
    if source.value is not None:
        return constant(f"{source.name}\0{shape}", source.value.reshape(shape))
    return node.emit(Remap(inputs=[source], output=node.temporary(shape)))


def emit_transpose(node: Node, source: Tensor, order: Sequence[int]) -> Tensor:
    axes = input_axes(source)
    return emit_remap(node, source, [axes[index] for index in order])


def emit_expand(node: Node, source: Tensor, shape: tuple[int, ...]) -> Tensor:
    pairs = zip(input_axes(source), shape, strict=True)
    axes = [axis if axis.size == size else Axis(size, 0, 0, size) for axis, size in pairs]
    return emit_remap(node, source, axes)


@reads("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
def read_reshape(node: Node) -> None:
    source = node.input(0)
    if source.size != node.output.size:
        raise NodeError(f"it cannot turn {source.shape} into {node.output.shape}")
    node.emit(Remap(inputs=[source], output=node.output))


@reads("Dropout")
def read_dropout(node: Node) -> None:
    if node.constant(2):
        raise NodeError("it is in training mode")
    read_reshape(node)


@reads("Transpose")
def read_transpose(node: Node) -> None:
    source = node.input(0)
    emit_transpose(node, source, node.attributes.get("perm", range(len(source.shape))[::-1]))


@reads("Pad")
def read_pad(node: Node) -> None:
    if (mode := node.attributes.get("mode", "constant")) != "constant":
        raise NodeError(f"its mode is {mode}; only constant runs")
    source, pads = node.input(0), node.argument("pads", 1)
    axes = input_axes(source)
    padded = node.argument("axes", 3, range(len(axes)))
    for index, before, after in zip(padded, pads, pads[len(padded) :], strict=False):
        axes[index] = axes[index]._replace(size=axes[index].size + before + after, start=-before)
    emit_remap(node, source, axes, np.ravel(node.argument("value", 2, 0.0))[0])
