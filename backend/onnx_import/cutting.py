"""Ends a model at other tensors than its own outputs, and finds where it should end."""

from collections.abc import Callable, Iterable, Sequence

import onnx

from backend.errors import InputError
from backend.onnx_import.pruning import Dependencies
from backend.onnx_import.subgraphs import defined_in
from backend.onnx_import.weights import Weights
from backend.suggestions import did_you_mean

# The work of a network. A cut is never moved back over one of these.
HEAVY = ("Conv", "Gemm", "MatMul", "Attention", "Einsum", "LSTM", "GRU", "RNN")
MOST_STEPS_BACK = 64


def is_heavy(node: onnx.NodeProto) -> bool:
    return any(word in node.op_type for word in HEAVY)


def cut(graph: onnx.GraphProto, outputs: Sequence[str], weights: Weights) -> Weights:
    """Leaves what the outputs need, and every input. Returns the weights that are left."""
    known = defined_in(graph)
    for name in outputs:
        if name not in known:
            made = [node.output[0] for node in graph.node if node.name == name and node.output]
            hint = (
                f" That node makes '{made[0]}'." if made else did_you_mean(name, known, quote="'")
            )
            raise InputError(f"--outputs: it has no tensor named '{name}'.{hint}")
    places, sources = Dependencies(graph.node).of(outputs)
    unused = {tensor.name for tensor in graph.initializer}.difference(sources)
    declared = {info.name: info for info in graph.output}
    kept = onnx.GraphProto(
        name=graph.name,
        node=[graph.node[at] for at in places],
        initializer=[tensor for tensor in graph.initializer if tensor.name not in unused],
        sparse_initializer=graph.sparse_initializer,
        input=[info for info in graph.input if info.name not in unused],
        output=[declared.get(name) or onnx.ValueInfoProto(name=name) for name in outputs],
    )
    graph.CopyFrom(kept)
    return {name: array for name, array in weights.items() if name not in unused}


def fewest_outputs(
    nodes: Sequence[onnx.NodeProto], last: Iterable[str], is_computed: Callable[[str], bool]
) -> list[str]:
    """Of the `last` tensors that run, those with one source are replaced by that source.

    A detector's tail often starts by taking its scores apart, class by class.
    """
    makers = {name: node for node in nodes for name in node.output}
    families: dict[str, list[str]] = {}  # by the oldest source: those that all members share
    for name in filter(makers.__contains__, last):
        line = [name]
        while len(line) < MOST_STEPS_BACK and not is_heavy(node := makers[line[-1]]):
            sources = set(filter(is_computed, node.input))
            if len(sources) != 1 or not sources <= makers.keys():
                break
            line += sources
        families[line[-1]] = [one for one in families.get(line[-1], line) if one in line]
    return [line[0] for line in families.values()]
