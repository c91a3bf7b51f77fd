"""RNN, GRU and LSTM. One product covers all steps' inputs, and one dispatch runs many steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from backend.ir.layer import Grid, Layer
from backend.ir.tensor import FLOAT, Tensor, ceil_div, pad_axis
from backend.ops.activation import Activation, ActivationKind
from backend.ops.base import InvalidNodeError, Node, NodeError, Op, reads
from backend.ops.concat import emit_concat
from backend.ops.elementwise import Operation, emit_elementwise
from backend.ops.linear import emit_product
from backend.ops.remap import emit_expand, emit_reshape, emit_slice, emit_transpose
from backend.recipe import Recipe

CELLS = ("RNN", "GRU", "GRU_RESET_AFTER", "LSTM")  # numbered as in shaders/recurrent.comp
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
ACTIVATIONS = {
    "relu": Activation(ActivationKind.RELU),
    "tanh": Activation(ActivationKind.TANH),
    "sigmoid": Activation(ActivationKind.SIGMOID),
    "leakyrelu": Activation(ActivationKind.LEAKY_RELU, 0.01),
    "hardsigmoid": Activation(ActivationKind.HARD_SIGMOID, 0.2, 0.5),
}
STATE_ROWS = 3
GROUP = 128  # the most that every GPU allows
MOST_HIDDEN = 2048  # they lie in shared memory
# Of an invocation's loops in one dispatch. That is short for a watchdog, and lavapipe allows it.
MOST_TURNS = 60_000


def _turns_a_step(hidden: int) -> int:
    return ceil_div(hidden, GROUP) * (2 * ceil_div(hidden, 4) + 8) + 8


@dataclass(kw_only=True, eq=False)
class Recurrent(Op):
    """See shaders/recurrent.comp for its inputs, output and weights."""

    cell: str
    weights: np.ndarray
    activations: Sequence[Activation]
    bound: float  # of what the gates are given
    reverse: bool
    first: int = 0

    def lower(self, recipe: Recipe) -> Layer:
        rows, batch, hidden = self.output.shape
        steps, group = rows - STATE_ROWS, min(GROUP, 32 * ceil_div(hidden, 32))
        three = [*self.activations, *self.activations, *self.activations][:3]
        alphas, betas = zip(*(one.parameters for one in three), strict=True)
        return Layer(
            "recurrent",
            Grid(batch, 1, 1, 1, group),
            tuple(self.inputs),
            self.output,
            defines={"UNITS": ceil_div(hidden, group)},
            constants=(
                *(CELLS.index(self.cell), self.reverse, ceil_div(hidden, 4)),
                *(one.kind for one in three),
            ),
            parameters=(self.first, steps, batch, self.bound, *alphas, 0.0, *betas, 0.0),
            weights=pad_axis(self.weights.reshape(-1, 4), 0, 2),
            flops=2 * steps * batch * GATES[self.cell.partition("_")[0]] * hidden**2,
        )


@reads("RNN", "GRU", "LSTM", limits=f"constant weights; at most {MOST_HIDDEN:,} hidden units")
def read_recurrent(node: Node) -> list[Tensor | None]:
    direction, hidden = node.attributes.get("direction", "forward"), node.weights(2).shape[-1]
    if hidden > MOST_HIDDEN or node.attributes.get("input_forget"):
        raise NodeError(f"it has over {MOST_HIDDEN:,} hidden units, or input_forget")
    backward = [False, True] if direction == "bidirectional" else [direction == "reverse"]
    source, rows = _time_first(node, node.float_input(0)), GATES[node.op_type] * hidden
    fitting = [(len(backward), rows, width) for width in (source.shape[2], hidden)]
    if [node.weights(1).shape, node.weights(2).shape] != fitting:
        raise InvalidNodeError("its weights do not fit its input or its direction")
    each = [_emit_direction(node, source, *numbered) for numbered in enumerate(backward)]
    results: list[Tensor | None] = [None] * 3
    for index in filter(node.wants, range(len(results))):
        joined = emit_concat(node, [made[index] for made in each], int(index == 0))
        if node.attributes.get("layout"):
            joined = emit_transpose(node, joined, (1, 0, 2) if index else (2, 0, 1, 3))
        results[index] = joined
    return results


def _time_first(node: Node, tensor: Tensor) -> Tensor:
    return emit_transpose(node, tensor, (1, 0, 2)) if node.attributes.get("layout") else tensor


def _by_unit(node: Node, matrix: np.ndarray) -> np.ndarray:
    """From [gate, unit][column] to [column][unit][gate], with four gates."""
    gates = matrix.reshape(GATES[node.op_type], -1, matrix.shape[1])
    return pad_axis(gates, 0, 4).transpose(2, 1, 0)


def _emit_direction(node: Node, source: Tensor, number: int, reverse: bool) -> dict[int, Tensor]:
    """The node's outputs that are used, for one direction."""
    (steps, batch, width), recurrence = source.shape, _by_unit(node, node.weights(2)[number])
    hidden, cell = len(recurrence), node.op_type
    bias, extra = np.zeros((2, hidden, 4), np.float32)
    if (biases := node.constant(3)) is not None:
        bias, extra = _by_unit(node, biases[number].reshape(2, -1).T)
    if cell == "GRU" and node.attributes.get("linear_before_reset"):
        cell, bias = "GRU_RESET_AFTER", bias + extra * np.array([1, 1, 0, 0], np.float32)
    else:
        bias, extra = bias + extra, np.zeros_like(extra)
    if (peepholes := node.constant(7)) is not None:
        extra = pad_axis(peepholes[number].reshape(3, hidden), 0, 4).T
    matrix = node.literal(_by_unit(node, node.weights(1)[number]).reshape(width, -1))
    given = emit_product(node, source, matrix)
    given = emit_elementwise(node, Operation.ADD, given, node.literal(bias.ravel()))

    state, parts = _emit_state(node, number, steps, (1, batch, hidden)), list[Tensor]()
    first = Recurrent(
        inputs=[],
        output=state,
        cell=cell,
        weights=np.concatenate([pad_axis(recurrence, 0, 4), extra[None]]),
        activations=_activations(node)[number * len(USUAL[node.op_type]) :],
        bound=float(node.attributes.get("clip", np.finfo(np.float32).max)),
        reverse=reverse,
    )
    most = MOST_TURNS // _turns_a_step(hidden)
    for start in range(0, steps, most)[:: -1 if reverse else 1]:
        count = min(most, steps - start)
        output = node.tensor((count + STATE_ROWS, batch, hidden), source.dtype, -1)
        state = node.emit(replace(first, inputs=[given, state], output=output, first=start))
        if node.wants(0):
            parts.append(emit_slice(node, state, {0: range(count)}))
    made = {
        index: emit_slice(node, state, {0: range(count + index - 1, count + index)})
        for index in filter(node.wants, (1, 2))
    }
    if parts:
        joined = emit_concat(node, parts[:: -1 if reverse else 1], 0)
        made[0] = emit_reshape(node, joined, (steps, 1, batch, hidden), -1)
    return made


def _emit_state(node: Node, number: int, steps: int, shape: tuple[int, int, int]) -> Tensor:
    """The first hidden values, cells and lengths. Half could not hold every length."""
    rows = []
    for given in (node.optional(5), node.optional(6)):
        if given and given.value is None:
            given = emit_slice(node, _time_first(node, given), {0: range(number, number + 1)})
        elif given and given.value is not None:
            given = node.literal(given.value.take([number], node.attributes.get("layout", 0)))
        if given and given.size != shape[1] * shape[2]:
            raise InvalidNodeError("its first state does not fit its batch and hidden size")
        rows.append(emit_reshape(node, given, shape) if given else node.literal(np.zeros(shape)))
    lengths = node.optional(4)
    if lengths is None or (lengths.value is not None and np.all(lengths.value == steps)):
        rows.append(node.literal(np.full(shape, -1)))
    else:
        lengths = emit_elementwise(node, Operation.COPY, lengths, dtype=FLOAT)
        rows.append(emit_expand(node, emit_reshape(node, lengths, (shape[1], 1)), shape))
    if all(row.value is not None for row in rows):
        return node.literal(np.concatenate([np.asarray(row.value) for row in rows]), np.float32)
    return emit_concat(node, rows, 0)


def _activations(node: Node) -> list[Activation]:
    """Each alpha and beta goes to the next activation that takes one."""
    alphas, betas = (iter(node.attributes.get(f"activation_{n}", ())) for n in ("alpha", "beta"))
    found = []
    for name in node.attributes.get("activations") or [n.encode() for n in USUAL[node.op_type]] * 2:
        if (usual := ACTIVATIONS.get(name.decode().lower())) is None:
            raise NodeError(f"its activation is {name.decode()}")
        alpha, beta = usual.parameters
        found.append(
            Activation(usual.kind, alpha and next(alphas, alpha), beta and next(betas, beta))
        )
    return found
