"""The graphs inside a node: an If's branches and a Loop's body."""

from collections.abc import Iterator, Mapping

import onnx
from onnx import helper

from backend.ops.base import InvalidNodeError


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def every_graph(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and those inside it at any depth."""
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from every_graph(inner)


def defined_in(graph: onnx.GraphProto) -> set[str]:
    made = {name for node in graph.node for name in node.output if name}
    return made.union(entry.name for entry in (*graph.input, *graph.initializer))


def read_by(node: onnx.NodeProto) -> list[str]:
    """The node's inputs, and the tensors that its subgraphs take from outside."""
    names = [name for name in node.input if name]
    for graph in subgraphs(node):
        own = defined_in(graph)
        used = [name for inner in graph.node for name in read_by(inner)]
        names += [name for name in (*used, *(it.name for it in graph.output)) if name not in own]
    return names


def branch_nodes(node: onnx.NodeProto, condition: bool, taken: set[str]) -> list[onnx.NodeProto]:
    """The nodes that stand for an If. Their tensors get names that are not `taken`, and join it."""
    wanted, branch = "then_branch" if condition else "else_branch", onnx.GraphProto()
    branch.CopyFrom(next((a.g for a in node.attribute if a.name == wanted), branch))
    if len(branch.output) != len(node.output):
        raise InvalidNodeError("its branch has another number of outputs")
    names = {}
    for name in sorted(defined_in(branch)):
        names[name] = name if name not in taken else f"{node.output[0]}/{name}"
        while names[name] in taken:
            names[name] += "'"
        taken.add(names[name])
    _rename(branch, names)
    weights = [helper.make_node("Constant", [], [it.name], value=it) for it in branch.initializer]
    pairs = zip(branch.output, node.output, strict=True)
    results = [helper.make_node("Identity", [inner.name], [outer]) for inner, outer in pairs]
    return [*weights, *branch.node, *results]


def _rename(outermost: onnx.GraphProto, names: Mapping[str, str]) -> None:
    for graph in every_graph(outermost):
        for entry in (*graph.input, *graph.initializer, *graph.output):
            entry.name = names.get(entry.name, entry.name)
        for node in graph.node:
            for tensors in (node.input, node.output):
                tensors[:] = [names.get(name, name) for name in tensors]
