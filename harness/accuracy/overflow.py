"""Names the nodes at which a model leaves half's range."""

from collections.abc import Collection, Mapping

from backend.ir.tensor import LARGEST_HALF, is_wide
from backend.ops.graph import Graph
from harness.accuracy.survey import TensorFacts

MOST_NAMED = 3
# The nodes that the backend was told to keep in fp32. None if another runtime ran the model.
Precise = Collection[str] | None


def overflow_note(graph: Graph, facts: Mapping[str, TensorFacts], precise: Precise) -> str:
    """Words that end a verdict's reason, if a value is too large for the half that stores it."""
    if not (peaks := _overflowing(graph, facts, precise)):
        return ""
    first, *others = peaks
    note = f"; '{first}' reaches {peaks[first]:.3g}, and half precision ends at {LARGEST_HALF:.0f}"
    if others:
        note += ". Also past it: " + ", ".join(f"'{name}'" for name in others[:MOST_NAMED])
    if len(others) > MOST_NAMED:
        note += f" and {len(others) - MOST_NAMED} more"
    return note


def _overflowing(
    graph: Graph, facts: Mapping[str, TensorFacts], precise: Precise
) -> dict[str, float]:
    """Peaks by node. What the backend keeps wide, such as a square, is no cause: see lowering."""
    stored, wide = [(port.name, port) for port in graph.inputs], set()
    for op in graph.ops:
        fed = [t.name in wide if t.value is None else is_wide(t.value) for t in op.inputs]
        if precise is not None and op.makes_wide(fed):
            wide.add(op.output.name)
        elif op.nodes:
            stored.append((op.nodes[-1], op.output))
    found = {}
    for node, tensor in stored:
        known = facts.get(graph.known_as.get(tensor.name, tensor).name)
        if known and tensor.is_float and known.peak > LARGEST_HALF and node not in (precise or ()):
            found[node] = known.peak
    return found
