"""The names that --precise takes."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from backend.errors import InputError

if TYPE_CHECKING:
    from backend.onnx_import import Model


def node_names(model: Model) -> frozenset[str]:
    """What can be kept precise: the nodes that run on the GPU, and the inputs."""
    nodes = (node for op in model.graph.ops for node in op.nodes)
    return frozenset((*nodes, *(port.name for port in model.inputs)))


def check_precise(names: Iterable[str], models: Iterable[Model]) -> None:
    known = set[str]().union(*map(node_names, models))
    for name in names:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            hint = f" Did you mean '{near[0]}'?" if near else ""
            raise InputError(f"--precise: no node named '{name}' runs on the GPU.{hint}")
