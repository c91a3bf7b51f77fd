"""The buffers and images of a plan: its activations and its weights."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from backend import memory
from backend.cache import cached_file
from backend.errors import UnsupportedError
from backend.layer import Target
from backend.lowering import Step
from backend.plan import Binding, Buffer, Image, ImageFormat
from backend.tensor import Layout, ceil_div, pack
from backend.variant import Variant


def fold_of(layout: Layout, side: int) -> int:
    """An image has 2**fold columns of slices: the fewest that keep its height within `side`."""
    return (ceil_div(layout.slices, max(1, side // layout.rows)) - 1).bit_length()


class Resources:
    def __init__(self, steps: Sequence[Step], variant: Variant, target: Target) -> None:
        self.all: list[Buffer | Image] = []
        self.tensors: dict[str, Binding] = {}  # activations and constant operands, by name
        self.weights: dict[int, Binding] = {}  # by step
        self.dtype = np.dtype(np.float16 if variant.half_storage else np.float32)
        self._variant, self._target = variant, target
        self._format: ImageFormat = "rgba16f" if variant.half_storage else "rgba32f"
        self.image_side = self._image_side()
        self._place_activations(steps)
        self.weights_file = self._place_weights(steps)

    def add(self, resource: Buffer | Image) -> int:
        self.all.append(resource)
        return len(self.all) - 1

    def check_size(self, size: int, step: Step, what: str) -> int:
        most = min(self._target.gpu.limits.storage_range, memory.LARGEST_BUFFER)
        if size > most:
            raise UnsupportedError(
                f"the {what} of {step.nodes[0]} would take {size:,} bytes, "
                f"past this GPU's buffer limit of {most:,}"
            )
        return size

    def _image_side(self) -> int:
        gpu = self._target.gpu
        if self._variant.tiling != "linear":
            return gpu.limits.image_2d
        if self._format not in gpu.linear_images:
            raise UnsupportedError(f"this GPU cannot sample and store linear {self._format} images")
        return min(gpu.limits.image_2d, gpu.linear_images[self._format])

    def _place_activations(self, steps: Sequence[Step]) -> None:
        made = {s.layer.output.name: (s, s.layer.output.layout) for s in steps if s.layer.output}
        lives: dict[str, memory.Lifetime] = {}
        for index, step in enumerate(steps):
            for tensor in (*step.layer.inputs, step.layer.output):
                if tensor and tensor.name in made:
                    start = lives[tensor.name].start if tensor.name in lives else index
                    lives[tensor.name] = range(start, index + 1)
        reuse = self._target.reuse_memory
        if self._variant.storage == "buffer":
            sizes = {
                name: self.check_size(layout.texels * 4 * self.dtype.itemsize, step, "output")
                for name, (step, layout) in made.items()
            }
            addresses = (
                memory.place_in_buffers(sizes, lives) if reuse else memory.place_apart(sizes)
            )
            self.tensors.update(self._add_buffers(addresses, sizes, filled=False))
            return
        extents = {name: self._extent(layout, step) for name, (step, layout) in made.items()}
        apart = [memory.SharedImage(*extent, [name]) for name, extent in extents.items()]
        for shared in memory.place_in_images(extents, lives) if reuse else apart:
            linear = self._variant.tiling == "linear"
            index = self.add(Image(shared.width, shared.height, self._format, linear))
            self.tensors.update(dict.fromkeys(shared.tensors, Binding(index)))

    def _extent(self, layout: Layout, step: Step) -> tuple[int, int]:
        columns = 1 << fold_of(layout, self.image_side)
        extent = columns * layout.width, ceil_div(layout.slices, columns) * layout.rows
        if max(extent) > self.image_side:
            raise UnsupportedError(
                f"the output of {step.nodes[0]} needs an image of {extent[0]}x{extent[1]}, past "
                f"this GPU's image limit of {self.image_side}. Try --storage buffer"
            )
        return extent

    def _place_weights(self, steps: Sequence[Step]) -> Path | None:
        arrays: dict[str, np.ndarray] = {}
        sizes: dict[str, int] = {}
        for index, step in enumerate(steps):
            layer = step.layer
            found = {t.name: pack(t.value, t.layout) for t in layer.inputs if t.value is not None}
            if layer.weights is not None:
                found[f"\0{index}"] = layer.weights
            for name, array in found.items():
                sizes[name] = self.check_size(array.size * self.dtype.itemsize, step, "weights")
                # A weight past half's range becomes infinite, and the result is judged wrong.
                with np.errstate(over="ignore"):
                    arrays[name] = np.ascontiguousarray(array, self.dtype)
        if not arrays:
            return None
        addresses = memory.place_apart(sizes)
        for name, binding in self._add_buffers(addresses, sizes, filled=True).items():
            if name.startswith("\0"):
                self.weights[int(name[1:])] = binding
            else:
                self.tensors[name] = binding
        return _write_weights(arrays, addresses)

    def _add_buffers(
        self, addresses: Mapping[str, int], sizes: Mapping[str, int], filled: bool
    ) -> dict[str, Binding]:
        first, ends, bindings = len(self.all), dict[int, int](), {}
        for name, address in addresses.items():
            number, offset = divmod(address, memory.LARGEST_BUFFER)
            ends[number] = max(ends.get(number, 0), offset + sizes[name])
            bindings[name] = Binding(first + number, offset, sizes[name])
        for number, end in sorted(ends.items()):
            self.add(Buffer(end, content=number * memory.LARGEST_BUFFER if filled else None))
        return bindings


def _write_weights(arrays: Mapping[str, np.ndarray], addresses: Mapping[str, int]) -> Path:
    pieces: list[bytes | memoryview] = []
    digest, end = hashlib.sha256(), 0
    for name, array in arrays.items():
        pieces += [bytes(addresses[name] - end), array.data]
        end = addresses[name] + array.nbytes
    for piece in pieces:
        digest.update(piece)

    def write(draft: Path) -> None:
        with draft.open("wb") as file:
            file.writelines(pieces)

    return cached_file("weights", digest.hexdigest(), write)
