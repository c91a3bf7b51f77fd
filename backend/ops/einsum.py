"""Einsum, as moves, sums and matrix products."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from backend.ir.tensor import Tensor
from backend.ops.base import InvalidNodeError, Node, reads
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.linear import emit_product
from backend.ops.reduce import Reduction, emit_reduce
from backend.ops.remap import Axis, emit_remap, emit_reshape, emit_transpose, input_axes

ELLIPSIS_LABELS = "01234567"  # for the axes that "..." stands for


class _Term(NamedTuple):
    tensor: Tensor
    labels: str  # one for each axis

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.labels, self.tensor.shape, strict=True))


@reads("Einsum", limits="floats")
def read_einsum(node: Node) -> Tensor:
    left, arrow, wanted = node.attributes["equation"].replace(" ", "").partition("->")
    terms = []
    for index, text in enumerate(left.split(",")):
        tensor = node.float_input(index)
        unnamed = ELLIPSIS_LABELS[len(ELLIPSIS_LABELS) + len(text) - 3 - tensor.rank :]
        terms.append(_Term(tensor, text.replace("...", unnamed)))
    if not arrow:
        once = (label for label, count in Counter(left).items() if count == 1 and label.isalpha())
        wanted = "..." + "".join(sorted(once))
    unnamed = "".join(label for label in ELLIPSIS_LABELS if any(label in t.labels for t in terms))
    wanted = wanted.replace("...", unnamed)

    result, *rest = (_simplified(node, term) for term in terms)
    while rest:
        other, *rest = rest
        needed = set(wanted).union(*(term.labels for term in rest))
        result = _summed(node, result, needed.union(other.labels))
        result = _product(node, result, _summed(node, other, needed.union(result.labels)), needed)
    result = _summed(node, result, wanted)
    order = [label for label in wanted if label in result.labels]
    return _arranged(node, result, order, node.output.shape)


def _simplified(node: Node, term: _Term) -> _Term:
    """Without axes of one, which broadcast, and with a diagonal for a label that repeats."""
    axes: dict[str, Axis] = {}
    for label, axis in zip(term.labels, input_axes(term.tensor), strict=True):
        if label in axes and axes[label].size != axis.size:
            raise InvalidNodeError(f"its axes named {label} differ in size")
        if axis.size > 1:
            axes[label] = axis._replace(stride=axis.stride + (label in axes and axes[label].stride))
    if len(axes) < sum(size > 1 for size in term.tensor.shape):
        # As one step along all of the tensor, which no kernel takes for a whole axis.
        steps = [Axis(it.size, 1, term.tensor.size, 0, it.stride) for it in axes.values()]
        return _Term(emit_remap(node, term.tensor, steps, -1), "".join(axes))
    return _Term(emit_reshape(node, term.tensor, [it.size for it in axes.values()]), "".join(axes))


def _summed(node: Node, term: _Term, kept: Collection[str]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    labels = "".join(label for label in term.labels if label in kept)
    total = emit_reduce(node, term.tensor, axes, Reduction.SUM)
    return _Term(emit_reshape(node, total, [term.sizes[label] for label in labels]), labels)


def _arranged(node: Node, term: _Term, labels: Sequence[str], shape: Sequence[int]) -> Tensor:
    order = [term.labels.index(label) for label in labels]
    if term.tensor.value is not None:
        return node.literal(np.transpose(term.tensor.value, order).reshape(shape))
    return emit_reshape(node, emit_transpose(node, term.tensor, order), shape)


def _product(node: Node, left: _Term, right: _Term, needed: Collection[str]) -> _Term:
    if left.tensor.value is not None:  # a constant on the right is a layer's weights
        left, right = right, left
    sizes, shared = left.sizes | right.sizes, [it for it in left.labels if it in right.labels]
    if any(left.sizes[label] != sizes[label] for label in shared):
        raise InvalidNodeError("axes of one name differ in size")
    batch, inner = ([it for it in shared if (it in needed) == kept] for kept in (True, False))
    rows, columns = ([it for it in term.labels if it not in shared] for term in (left, right))

    def matrices(term: _Term, *groups: list[str]) -> Tensor:
        shape = [prod(sizes[label] for label in group) for group in (batch, *groups)]
        return _arranged(node, term, [*batch, *groups[0], *groups[1]], shape[not batch :])

    operands = matrices(left, rows, inner), matrices(right, inner, columns)
    made = (
        emit_product(node, *operands) if inner else emit_elementwise(node, Operation.MUL, *operands)
    )
    labels = "".join([*batch, *rows, *columns])
    return _Term(emit_reshape(node, made, [sizes[label] for label in labels]), labels)
