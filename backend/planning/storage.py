"""The pass that decides whether each tensor lies in a buffer or in a texture."""

from collections.abc import Sequence

from backend.plan import ImageFormat
from backend.planning.lowering import Format, Step
from backend.recipe import Recipe

# Values of any other format lie in buffers, whatever the recipe asks for.
IMAGE_FORMATS: dict[Format, ImageFormat] = {Format.HALF: "rgba16f", Format.FLOAT: "rgba32f"}


def tensor_storages(steps: Sequence[Step], recipe: Recipe) -> dict[str, str]:
    """By name, for every tensor that a step writes. Kernels read either, so nothing is copied."""
    return {
        made.name: recipe.storage_of(step.nodes) if step.formats[0] in IMAGE_FORMATS else "buffer"
        for step in steps
        if (made := step.layer.output)
    }
