"""Splits a table that no one buffer can hold. Each part gives some columns of the wanted rows."""

from collections.abc import Callable
from dataclasses import replace

from backend.ir.tensor import Tensor, ceil_div
from backend.ops.base import Op
from backend.ops.concat import MOST_INPUTS, Concat
from backend.recipe import Recipe

LARGEST_PART = 1 << 30  # the largest allocation that every Vulkan 1.1 device must allow


def column_ranges(
    width: int, step: int, step_bytes: int, recipe: Recipe, spare: int = 0
) -> list[slice]:
    """As few as fit in buffers, in whole steps of columns. If no split helps, it gives one."""
    steps = ceil_div(width, step)
    room = max(0, min(recipe.gpu.limits.storage_range, LARGEST_PART) - spare)
    most = room // step_bytes or steps
    each = step * ceil_div(steps, ceil_div(steps, most))
    return [slice(start, min(start + each, width)) for start in range(0, width, each)]


def in_parts(
    whole: Op, along: int, ranges: list[slice], part: Callable[[slice, Tensor], Op]
) -> list[Op]:
    """`part` gives the op that writes those columns to a tensor. They lie `along` the output."""
    if len(ranges) == 1:
        return [whole]
    ops: list[Op] = []

    def tensor(width: int) -> Tensor:
        shape = (*whole.output.shape[:along], width, *whole.output.shape[along + 1 :])
        return replace(whole.output, name=f"{whole.output.name}\0{len(ops)}", shape=shape)

    for columns in ranges:
        ops.append(part(columns, tensor(columns.stop - columns.start)))
    waiting = [op.output for op in ops]
    while len(waiting) > 1:
        some, rest = waiting[:MOST_INPUTS], waiting[MOST_INPUTS:]
        output = tensor(sum(one.shape[along] for one in some)) if rest else whole.output
        ops.append(Concat(inputs=some, output=output, along=along))
        waiting = [output, *rest]
    return ops
