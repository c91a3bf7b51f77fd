"""The command lines that lead to a diagnosis and on from it."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from backend.recipe import Recipe
from harness.request.values import shape_text
from harness.request.variants import axis_values


def command_line(
    command: str,
    model: str,
    variant: Recipe,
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
