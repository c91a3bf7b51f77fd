"""The buffers and images of a plan: its activations, its constants and its weights."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isqrt
from pathlib import Path

import numpy as np

from backend.cache import cached_file
from backend.errors import UnsupportedError
from backend.ir.tensor import Layout, Tensor, ceil_div, pack
from backend.plan import Binding, Buffer, Image
from backend.planning import memory
from backend.planning.lowering import DTYPES, Format, Step, convert
from backend.planning.memory import Key
from backend.planning.storage import IMAGE_FORMATS
from backend.recipe import Recipe

# Smaller constant operands, such as masks and positions, travel in the plan. They often depend
# on the input's shape, and one weights file should serve every shape.
LARGEST_INLINE = 1 << 22
WEIGHTS = -1  # in place of an input's index


@dataclass(frozen=True)
class Tiles:
    """Where a tensor lies in an image: a tile for each slice, in 2**fold columns."""

    width: int = 1
    height: int = 1
    fold: int = 0

    def extent(self, slices: int) -> tuple[int, int]:
        return self.width << self.fold, ceil_div(slices, 1 << self.fold) * self.height

    def widened(self, width: int, slices: int) -> "Tiles":
        """With as many columns as fit in `width`, and as there are slices to fill."""
        fold = min((width // self.width).bit_length() - 1, (slices - 1).bit_length())
        return replace(self, fold=max(fold, self.fold))


def tiles_of(layout: Layout, side: int) -> Tiles:
    """Tiles as wide as the tensor if that fits an image of `side`, and else square ones."""
    for width in (layout.width, isqrt(layout.pixels - 1) + 1):
        height = ceil_div(layout.pixels, width)
        columns = ceil_div(layout.slices, max(1, side // height))
        tiles = Tiles(width, height, (columns - 1).bit_length())
        if max(tiles.extent(layout.slices)) <= side:
            break
    return tiles


class Resources:
    def __init__(self, steps: Sequence[Step], storages: Mapping[str, str], recipe: Recipe) -> None:
        self.all: list[Buffer | Image] = []
        self.activations: dict[str, Binding] = {}
        self.tiles: dict[str, Tiles] = {}  # of the activations that are in images
        self.constants: dict[tuple[int, int], Binding] = {}  # by step and input, or WEIGHTS
        self._recipe = recipe
        self.largest_buffer = min(recipe.gpu.limits.storage_range, memory.LARGEST_BUFFER)
        self._place_activations(steps, storages)
        self.weights_file = self._place_constants(steps)

    def add(self, resource: Buffer | Image) -> int:
        self.all.append(resource)
        return len(self.all) - 1

    def check_size(self, size: int, step: Step, what: str) -> int:
        if size > (most := self.largest_buffer):
            raise UnsupportedError(
                f"the {what} of {step.nodes[0]} would take {size:,} bytes, "
                f"past this GPU's buffer limit of {most:,}"
            )
        return size

    def _place_activations(self, steps: Sequence[Step], storages: Mapping[str, str]) -> None:
        lives: dict[str, memory.Lifetime] = {}
        sizes: dict[str, int] = {}
        slices: dict[Format, dict[str, int]] = {kind: {} for kind in IMAGE_FORMATS}
        for index, step in enumerate(steps):
            for tensor in step.layer.inputs:
                if tensor.value is None:
                    lives[tensor.name] = range(lives[tensor.name].start, index + 1)
            if made := step.layer.output:
                lives[made.name], kind = range(index, index + 1), step.formats[0]
                if storages[made.name] == "texture":
                    self.tiles[made.name] = self._tiles(made, step)
                    slices[kind][made.name] = made.layout.slices
                else:
                    size = made.layout.texels * 4 * DTYPES[kind].itemsize
                    sizes[made.name] = self.check_size(size, step, "output")

        reuse, linear = self._recipe.reuse_memory, self._recipe.tiling == "linear"
        addresses = memory.place_in_buffers(sizes, lives) if reuse else memory.place_apart(sizes)
        self.activations = self._add_buffers(addresses, sizes, filled=False)
        for kind, counts in slices.items():
            wanted = self._extents(counts)
            apart = [memory.SharedImage(*extent, [name]) for name, extent in wanted.items()]
            for shared in memory.place_in_images(wanted, lives) if reuse else apart:
                index = self.add(Image(shared.width, shared.height, IMAGE_FORMATS[kind], linear))
                self.activations.update(dict.fromkeys(shared.tensors, Binding(index)))

    def _extents(self, slices: Mapping[str, int]) -> dict[str, tuple[int, int]]:
        """All about as wide as the widest, so that tensors of any shape share images well."""
        widest = max((self.tiles[name].extent(n)[0] for name, n in slices.items()), default=0)
        self.tiles |= {name: self.tiles[name].widened(widest, n) for name, n in slices.items()}
        return {name: self.tiles[name].extent(n) for name, n in slices.items()}

    def _tiles(self, tensor: Tensor, step: Step) -> Tiles:
        gpu, name = self._recipe.gpu, IMAGE_FORMATS[step.formats[0]]
        side = gpu.limits.image_2d
        if self._recipe.tiling == "linear":
            if name not in gpu.linear_images:
                raise UnsupportedError(f"this GPU cannot sample and store linear {name} images")
            side = min(side, gpu.linear_images[name])
        tiles = tiles_of(tensor.layout, side)
        width, height = tiles.extent(tensor.layout.slices)
        if max(width, height) > side:
            raise UnsupportedError(
                f"the output of {step.nodes[0]} needs an image of {width}x{height}, past "
                f"this GPU's image limit of {side}. Try --storage buffer"
            )
        return tiles

    def _place_constants(self, steps: Sequence[Step]) -> Path | None:
        filed: dict[tuple[int, int], np.ndarray] = {}
        inline = bytearray()
        inline_at: dict[bytes, Binding] = {}  # equal constants are stored once
        inline_index = len(self.all)
        for index, step in enumerate(steps):
            found = {
                number: convert(pack(tensor.value, tensor.layout), step.formats[1 + number])
                for number, tensor in enumerate(step.layer.inputs)
                if tensor.value is not None
            }
            if step.layer.weights is not None:
                found[WEIGHTS] = step.layer.weights
            for number, array in found.items():
                self.check_size(array.nbytes, step, "weights")
                if number == WEIGHTS or array.nbytes > LARGEST_INLINE:
                    filed[index, number] = array
                    continue
                if (content := array.tobytes()) not in inline_at:
                    inline_at[content] = Binding(inline_index, len(inline), len(content))
                    inline += content.ljust(memory.align(len(content)), b"\0")
                self.constants[index, number] = inline_at[content]
        if inline:
            self.add(Buffer(len(inline), content=bytes(inline)))
        sizes = {key: array.nbytes for key, array in filed.items()}
        addresses = memory.place_apart(sizes)
        self.constants.update(self._add_buffers(addresses, sizes, filled=True))
        if self._recipe.inline_weights:
            content = b"".join(_pieces(filed, addresses))
            for index, buffer in enumerate(self.all):
                if isinstance(buffer, Buffer) and isinstance(start := buffer.content, int):
                    self.all[index] = Buffer(buffer.size, content=content[start:][: buffer.size])
            return None
        return _write_weights(filed, addresses) if filed else None

    def _add_buffers(
        self, addresses: Mapping[Key, int], sizes: Mapping[Key, int], filled: bool
    ) -> dict[Key, Binding]:
        first, ends, bindings = len(self.all), dict[int, int](), {}
        for key, address in addresses.items():
            number, offset = divmod(address, memory.LARGEST_BUFFER)
            ends[number] = max(ends.get(number, 0), offset + sizes[key])
            bindings[key] = Binding(first + number, offset, sizes[key])
        for number, end in sorted(ends.items()):
            self.add(Buffer(end, content=number * memory.LARGEST_BUFFER if filled else None))
        return bindings


def _pieces(
    arrays: Mapping[Key, np.ndarray], addresses: Mapping[Key, int]
) -> list[bytes | memoryview]:
    pieces: list[bytes | memoryview] = []
    end = 0
    for key, array in arrays.items():
        pieces += [bytes(addresses[key] - end), array.data]
        end = addresses[key] + array.nbytes
    return pieces


def _write_weights(arrays: Mapping[Key, np.ndarray], addresses: Mapping[Key, int]) -> Path:
    pieces, digest = _pieces(arrays, addresses), hashlib.sha256()
    for piece in pieces:
        digest.update(piece)

    def write(draft: Path) -> None:
        with draft.open("wb") as file:
            file.writelines(pieces)

    return cached_file("weights", digest.hexdigest(), write)
