"""The names that --precise takes."""

from collections.abc import Iterable

from backend.errors import InputError
from backend.onnx_import import Model
from backend.suggestions import did_you_mean


def node_names(model: Model) -> frozenset[str]:
    """What can be kept precise: the nodes that run on the GPU, and the inputs."""
    nodes = (node for op in model.graph.ops for node in op.nodes)
    return frozenset((*nodes, *(port.name for port in model.inputs)))


def check_precise(names: Iterable[str], models: Iterable[Model]) -> None:
    known = set[str]().union(*map(node_names, models))
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known, quote="'")
            raise InputError(f"--precise: no node named '{name}' runs on the GPU.{hint}")
