"""The op that moves values by strides: every reshape, transpose, slice, broadcast and pad."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor, to_int32
from backend.ops.base import InvalidNodeError, Node, NodeError, Op
from backend.recipe import Recipe

MOST_AXES = 6  # the length of `axes` in shaders/remap.comp


class Axis(NamedTuple):
    """Output index i reads the input at (start + i * step) * stride, if that is within limit."""

    size: int
    stride: int
    limit: int
    start: int = 0
    step: int = 1

    @property
    def is_whole(self) -> bool:
        return (self.start, self.step, self.size) == (0, 1, self.limit)

    @property
    def is_inside(self) -> bool:
        return all(0 <= self.start + i * self.step < self.limit for i in (0, self.size - 1))


@dataclass(kw_only=True, eq=False)
class Remap(Op):
    """The axes describe C order on both sides, so a reshape before or after changes nothing."""

    axes: tuple[Axis, ...] = ()  # none if the order stays
    fill: float = 0.0  # for what lies outside the input

    @property
    def is_view(self) -> bool:
        """Whether each channel and each pixel stays where it is stored."""
        source, out = self.inputs[0].layout, self.output.layout
        if source.channels != out.channels or self.inputs[0].value is not None:
            return False
        if not self.axes:
            return source.inner == out.inner or out.channels == 1
        channel = self._channel_axis()
        strides = [axis.stride for axis in self.axes if axis.size > 1 and axis is not channel]
        return (
            all(axis.is_whole for axis in self.axes)
            and (channel.size if channel else 1) == out.channels
            and strides == sorted(strides, reverse=True)
        )

    @property
    def stays_inside(self) -> bool:
        return all(axis.is_inside for axis in self.axes)

    def sources(self) -> np.ndarray:
        """For each element of the output, the one that it copies. Both are in C order."""
        found = np.zeros(1, np.int64)
        for axis in self.axes or input_axes(self.output):
            found = np.add.outer(
                found, (axis.start + np.arange(axis.size) * axis.step) * axis.stride
            )
        return found.ravel()

    def lower(self, recipe: Recipe) -> Layer | None:
        if self.is_view:
            return None
        out, size = self.output.layout, self.output.size
        axes = self.axes or (Axis(size, 1, size),)
        table = [*reversed(axes), *[Axis(1, 0, 1)] * (MOST_AXES - len(axes))]
        integer = not self.output.is_float
        return Layer(
            "remap",
            fit_grid(out.pixels, out.slices, recipe),
            tuple(self.inputs),
            self.output,
            defines={"ONE_CHANNEL": 1} if out.channels == 1 else {},
            constants=(len(axes), self._moves_whole_texels()),
            parameters=(
                *(number for axis in table for number in (*axis, 0, 0, 0)),
                int(to_int32(self.fill)) if integer else float(self.fill),
            ),
            integer=integer,
        )

    def _channel_axis(self) -> Axis | None:
        """The axis along which both the input's and the output's channels run."""
        inner = 1
        for axis in reversed(self.axes):
            if axis.size > 1 and inner == self.output.layout.inner:
                return axis if axis.stride == self.inputs[0].layout.inner else None
            inner *= axis.size
        return None

    def _moves_whole_texels(self) -> bool:
        source, out = self.inputs[0].layout, self.output.layout
        aligned = source.channels % 4 == 0 and out.channels % 4 == 0
        if not self.axes:
            return aligned and source.inner == out.inner
        axis = self._channel_axis()
        if (
            not axis
            or axis.step != 1
            or axis.start % 4
            or not 0 <= axis.start <= axis.limit - axis.size
        ):
            return False
        same = (axis.limit, axis.size) == (source.channels, out.channels)
        return same or (aligned and axis.limit % 4 == 0 and axis.size % 4 == 0)


def input_axes(tensor: Tensor) -> list[Axis]:
    shape = tensor.shape
    return [Axis(size, prod(shape[i + 1 :]), size) for i, size in enumerate(shape)]


def emit_remap(
    node: Node, source: Tensor, axes: Sequence[Axis], channels: int, fill: float = 0.0
) -> Tensor:
    """`channels` is the output's channel axis."""
    if list(axes) == input_axes(source):
        return source
    if len(axes) > MOST_AXES:
        raise NodeError(f"it moves values along more than {MOST_AXES} axes")
    output = node.tensor([axis.size for axis in axes], source.dtype, channels)
    output = replace(output, levels=None if fill else source.levels)
    return node.emit(Remap(inputs=[source], output=output, axes=tuple(axes), fill=fill))


def emit_reshape(
    node: Node, source: Tensor, shape: Sequence[int], axis: int | None = None
) -> Tensor:
    """With no `axis` for the channels, it takes one that saves the copy if there is any."""
    if prod(shape) != source.size:
        raise InvalidNodeError(f"it cannot turn {source.shape} into {tuple(shape)}")
    if axis is None:
        old = source.layout
        for axis in reversed(range(len(shape))):
            if (shape[axis], prod(shape[axis + 1 :])) == (old.channels, old.inner):
                break
        else:
            axis = -1 if old.inner == 1 else 1
    output = node.tensor(shape, source.dtype, axis)
    if replace(output, name=source.name) == source:
        return source
    if source.value is not None:
        return replace(output, value=source.value.reshape(shape))
    return node.emit(Remap(inputs=[source], output=replace(output, levels=source.levels)))


def emit_layout(node: Node, source: Tensor, axis: int) -> Tensor:
    """The same tensor with its channels along `axis`."""
    return emit_reshape(node, source, source.shape, axis)


def emit_transpose(node: Node, source: Tensor, order: Sequence[int]) -> Tensor:
    axes = input_axes(source)
    channels = list(order).index(source.axis) if order else 0
    return emit_remap(node, source, [axes[index] for index in order], channels)


def emit_slice(node: Node, source: Tensor, parts: Mapping[int, range], fill: float = 0.0) -> Tensor:
    """The indices in `parts` along some axes. Those outside the input give `fill`."""
    axes = input_axes(source)
    for index, part in parts.items():
        step = part.step if len(part) > 1 else 1
        axes[index] = axes[index]._replace(size=len(part), start=part.start, step=step)
    return emit_remap(node, source, axes, source.axis, fill)


def emit_expand(node: Node, source: Tensor, shape: Sequence[int]) -> Tensor:
    source = emit_reshape(node, source, (1,) * (len(shape) - source.rank) + source.shape)
    pairs = zip(input_axes(source), shape, strict=True)
    axes = [axis if axis.size == size else axis._replace(size=size, step=0) for axis, size in pairs]
    return emit_remap(node, source, axes, source.axis)
