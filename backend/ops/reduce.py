"""Reductions: the mean over pixels, and any reduction over channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import prod

from backend.ir.layer import DEFAULT_GROUP, Grid, Layer
from backend.ir.tensor import INT, Tensor
from backend.ops.base import Node, Op, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.remap import emit_reshape
from backend.ops.rows import emit_rows, row_grid, split_of
from backend.recipe import Recipe


class Reduction(IntEnum):
    """The same numbers as in shaders/reduce.comp."""

    SUM = 0
    MEAN = 1
    PROD = 2
    MAX = 3
    MIN = 4


@dataclass(kw_only=True, eq=False)
class Mean(Op):
    """The mean of each run of pixels, channel by channel."""

    def lower(self, recipe: Recipe) -> Layer:
        out = self.output.layout
        area = self.inputs[0].layout.pixels // out.pixels
        split = split_of(area)
        return Layer(
            "mean",
            Grid(out.pixels, out.slices, 1, DEFAULT_GROUP // split, split),
            tuple(self.inputs),
            self.output,
            parameters=(area,),
            flops=self.inputs[0].size,
            loops=area // 4,  # PIXELS_A_STEP in the kernel
        )


@dataclass(kw_only=True, eq=False)
class Reduce(Op):
    """One value for each pixel, from all of its channels."""

    reduction: Reduction
    index: bool = False  # give the place of the largest or smallest
    last: bool = False  # the last such place

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return any(wide) or self.reduction in (Reduction.SUM, Reduction.PROD)

    def lower(self, recipe: Recipe) -> Layer:
        (source,) = self.inputs
        return Layer(
            "reduce",
            row_grid(source),
            (source,),
            self.output,
            defines={"INDEX": int(self.index)},
            constants=(self.reduction, self.last),
            flops=source.size,
            loops=(1 + self.index) * source.layout.slices,
            integer=not source.is_float,
        )


def _one_channel(source: Tensor) -> list[int]:
    return [1 if axis == source.axis else size for axis, size in enumerate(source.shape)]


def emit_reduce(node: Node, source: Tensor, axes: Sequence[int], reduction: Reduction) -> Tensor:
    """The result keeps the reduced axes, with size 1."""
    shape = [1 if axis in axes else size for axis, size in enumerate(source.shape)]
    if prod(shape) == source.size:
        return source
    pixel_axes = [axis for axis in range(source.rank) if axis != source.axis]
    if reduction is Reduction.MEAN and source.is_float and pixel_axes[-len(axes) :] == list(axes):
        return node.emit(Mean(inputs=[source], output=node.like(source, shape)))
    rows = emit_rows(node, source, axes)
    output = node.like(rows, _one_channel(rows))
    result = node.emit(Reduce(inputs=[rows], output=output, reduction=reduction))
    return emit_reshape(node, result, shape, axes[-1])


def _axes(node: Node) -> list[int]:
    rank, axes = node.input(0).rank, node.argument("axes", 1)
    if not axes and node.attributes.get("noop_with_empty_axes"):
        return []
    return sorted({axis % rank for axis in axes or range(rank)})


@reads("ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin")
def read_reduce(node: Node) -> Tensor:
    reduction = Reduction[node.op_type.removeprefix("Reduce").upper()]
    result = emit_reduce(node, node.input(0), _axes(node), reduction)
    return emit_reshape(node, result, node.output.shape)


@reads(
    "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp", limits="floats"
)
def read_composite(node: Node) -> Tensor:
    terms, axes, kind = node.float_input(0), _axes(node), node.op_type.removeprefix("Reduce")
    peak = emit_reduce(node, terms, axes, Reduction.MAX) if kind == "LogSumExp" else None
    if peak:  # taken out, so that no power overflows
        terms = emit_elementwise(node, Operation.SUB, terms, peak)
        terms = emit_elementwise(node, Operation.EXP, terms)
    elif kind == "L1":
        terms = emit_elementwise(node, Operation.ABS, terms)
    elif kind != "LogSum":
        terms = emit_elementwise(node, Operation.MUL, terms, terms)
    result = emit_reduce(node, terms, axes, Reduction.SUM)
    if kind not in ("L1", "SumSquare"):
        result = emit_elementwise(node, Operation.SQRT if kind == "L2" else Operation.LOG, result)
    if peak:
        result = emit_elementwise(node, Operation.ADD, result, peak)
    return emit_reshape(node, result, node.output.shape)


@reads("GlobalAveragePool", "GlobalMaxPool")
def read_global_pool(node: Node) -> Tensor:
    source = node.input(0)
    reduction = Reduction.MAX if node.op_type == "GlobalMaxPool" else Reduction.MEAN
    return emit_reduce(node, source, range(2, source.rank), reduction)


def emit_place(node: Node, rows: Tensor, reduction: Reduction, last: bool = False) -> Tensor:
    """Which of each pixel's channels is the largest or the smallest."""
    output = node.tensor(_one_channel(rows), INT, rows.axis)
    return node.emit(
        Reduce(inputs=[rows], output=output, reduction=reduction, index=True, last=last)
    )


@reads("ArgMax", "ArgMin")
def read_argument(node: Node) -> Tensor:
    rows = emit_rows(node, node.input(0), [node.axis(0)])
    reduction = Reduction[node.op_type.removeprefix("Arg").upper()]
    result = emit_place(node, rows, reduction, bool(node.attributes.get("select_last_index")))
    return emit_reshape(node, result, node.output.shape)
