"""The command lines that vkbench prints for the user to run next."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from backend.recipe import Recipe
from harness.request.values import shape_text
from harness.request.variants import axis_values


def command_line(
    command: str,
    model: str,
    variant: Recipe | None,
    *,
    device: str | None,
    profile: str | None = None,
    input: Path | None = None,
    shapes: Mapping[str, tuple[int, ...]] | None = None,
    outputs: Sequence[str] = (),
) -> str:
    """A command for exactly this variant, or for the usual ones, quoted for a shell."""
    axes = axis_values(variant) if variant else {}
    given = {"device": device, "profile": profile, **axes, "input": input}
    options = [*given.items(), ("shaders", variant and variant.shaders)]
    options += [("shape", shape_text({name: shape})) for name, shape in (shapes or {}).items()]
    options += [("outputs", name) for name in outputs]
    options += [("precise", node) for node in sorted(variant.precise if variant else ())]
    words = ["bench", command, f"./{model}" if model.startswith("-") else model]
    for name, value in options:
        if value not in (None, "n/a"):
            words += [f"--{name}", str(value)]
    return shlex.join(words + ["--emulate-mediump"] * bool(variant and variant.emulated))
