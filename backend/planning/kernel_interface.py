"""What a step's kernel is compiled with and reads about its tensors; see shaders/tensors.glsl."""

import struct
from collections.abc import Sequence

from backend.compiling.shader_build import Shader
from backend.compiling.shader_sources import read_sources
from backend.errors import UnsupportedError
from backend.ir.quantization import Levels
from backend.ir.tensor import Tensor
from backend.planning.lowering import Format, Step, weights_format
from backend.planning.memory import align
from backend.planning.resources import Resources, Tiles
from backend.recipe import RELAXED, Recipe

ROLES = ("DST", "SRC", "OTHER", "THIRD")
SHAPE_FIELDS = 12
# A define, an include, and a word that the include has if it knows what the define asks for.
NEEDED_IN_INCLUDES = (
    ("LEVELS", "tensors.glsl", b"LEVELS"),
    ("LEVELS", "operand.glsl", b"BYTES"),
    ("SUM_ROUNDED", "epilogue.glsl", b"SUM_ROUNDED"),
    ("STEPS", "tile.glsl", b"INTEGER_SUMS"),
    ("SLOPES", "tensors.glsl", b"SLOPES"),
    ("SLOPES", "epilogue.glsl", b"SLOPES"),
    ("NARROW_RESIDUAL", "epilogue.glsl", b"NARROW_RESIDUAL"),
    ("SHORTS", "pack.comp", b"SHORTS"),
    ("SHORTS", "unpack.comp", b"SHORTS"),
)


def shader_of(step: Step, recipe: Recipe, resources: Resources) -> Shader:
    """Only what differs from the usual is defined, so most steps share a few shaders."""
    layer = step.layer
    tensors = dict(zip(ROLES, (layer.output, *layer.inputs), strict=False))
    texture = any(tensor.name in resources.tiles for tensor in tensors.values() if tensor)
    defines = {"TEXTURE": int(texture), **layer.defines}
    for (role, tensor), kind in zip(tensors.items(), step.formats, strict=True):
        if tensor is None:
            continue
        if role in ROLES[2:]:
            defines[role] = 1
        if texture and tensor.name not in resources.tiles:
            defines[f"{role}_BUFFER"] = 1
        if kind != weights_format(step):
            defines[f"{role}_FORMAT"] = int(kind)
    if any(levels := _levels(step)):
        defines["LEVELS"] = 1
    if levels[0] and step.formats[0] is not Format.BYTES:
        defines["DST_ROUNDED"] = 1
    tiles = resources.tiles.get(layer.inputs[0].name) if layer.windowed else None
    if tiles and tiles.width != layer.inputs[0].layout.width:
        defines["SRC_WRAPPED"] = 1
    emulated = recipe.emulated and step.precision in RELAXED
    return Shader(layer.kernel, step.precision, tuple(defines.items()), emulated, recipe.shaders)


def check_includes(shaders: Sequence[Shader]) -> None:
    """UnsupportedError if a user's copy of an include would ignore a define."""
    used = {name for shader in shaders if shader.folder for name, _ in shader.defines}
    sources = read_sources(shaders[0].folder) if used else {}
    for define, name, word in NEEDED_IN_INCLUDES:
        if define in used and word not in sources[name].text:
            raise UnsupportedError(
                f"{sources[name].path} is from a release that had no {word.decode()}, which this "
                "model needs. Delete it, or edit a fresh copy from `bench build --sources DIR`"
            )


def meta_block(step: Step, resources: Resources) -> bytes:
    tensors = (step.layer.output, *step.layer.inputs, None, None, None)[: len(ROLES)]
    fields: list[float] = [number for tensor in tensors for number in _shape(tensor, resources)]
    if any(levels := _levels(step)):
        fields += [number for one in levels for number in (one.parameters if one else (0,) * 4)]
    block = b"".join(
        struct.pack("<f" if isinstance(value, float) else "<i", value)
        for value in (*fields, *step.layer.parameters)
    )
    return block.ljust(align(len(block), 16), b"\0")  # drivers read whole vec4s


def _levels(step: Step) -> list[Levels | None]:
    """By role. An input's matter only if it is stored as bytes."""
    output, stored = step.layer.output, zip(step.layer.inputs, step.formats[1:], strict=True)
    found = [output.levels if output else None]
    found += [tensor.levels if kind is Format.BYTES else None for tensor, kind in stored]
    return found + [None] * (len(ROLES) - len(found))


def _shape(tensor: Tensor | None, resources: Resources) -> tuple[int, ...]:
    if tensor is None:
        return (0,) * SHAPE_FIELDS
    layout, tiles = tensor.layout, resources.tiles.get(tensor.name, Tiles())
    return (
        *(layout.batch, layout.channels, layout.height, layout.width),
        *(layout.slices, layout.pixels, layout.inner, tensor.size),
        *(tiles.width, tiles.height, tiles.fold, 0),
    )
