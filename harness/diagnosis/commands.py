"""The command lines that lead to a diagnosis and on from it, and the node names in them."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from backend.errors import InputError
from backend.variant import Variant
from harness.options import shape_text
from harness.variants import axis_values

if TYPE_CHECKING:
    from backend.onnx_import import Model


def command_line(
    command: str,
    model: str,
    variant: Variant,
    *,
    device: str,
    profile: str | None = None,
    input: Path | None = None,
    shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> str:
    """`bench run` or `bench diagnose` for exactly this variant, quoted for a shell."""
    given = {"device": device, "profile": profile, **axis_values(variant), "input": input}
    options = [*given.items(), ("shaders", variant.shaders)]
    options += [("shape", shape_text({name: shape})) for name, shape in (shapes or {}).items()]
    options += [("precise", node) for node in sorted(variant.precise)]
    words = ["bench", command, f"./{model}" if model.startswith("-") else model]
    for name, value in options:
        if value not in (None, "n/a"):
            words += [f"--{name}", str(value)]
    return shlex.join(words + ["--emulate-mediump"] * variant.emulated)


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
