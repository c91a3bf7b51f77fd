"""Give each activation a place, sharing memory between those that are never alive together."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

# The largest alignment that Vulkan lets a device ask of a buffer's offset.
ALIGNMENT = 256
# The largest allocation that every Vulkan 1.1 device must allow.
LARGEST_BUFFER = 1 << 30

Key = TypeVar("Key", bound=Hashable)
Lifetime = range  # the layers from the one that writes a tensor to the last that reads it


def align(offset: int, alignment: int = ALIGNMENT) -> int:
    return offset + -offset % alignment


def first_fit(start: int, size: int) -> int:
    """The first aligned address from `start` at which `size` bytes lie within one buffer.

    Addresses run on through as many buffers of LARGEST_BUFFER as are needed.
    """
    start = align(start)
    return (
        start if start % LARGEST_BUFFER + size <= LARGEST_BUFFER else align(start, LARGEST_BUFFER)
    )


def place_in_buffers(sizes: Mapping[str, int], lives: Mapping[str, Lifetime]) -> dict[str, int]:
    """An address for each tensor: largest first, each in the lowest gap that is free."""
    taken: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by layer
    addresses = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        address = 0
        for start, end in sorted({span for layer in lives[name] for span in taken[layer]}):
            if address + sizes[name] <= start:
                break
            address = first_fit(max(address, end), sizes[name])
        addresses[name] = address
        for layer in lives[name]:
            taken[layer].append((address, address + sizes[name]))
    return addresses


def place_apart(sizes: Mapping[Key, int]) -> dict[Key, int]:
    """An address for each, in order, with nothing shared."""
    addresses, end = {}, 0
    for name, size in sizes.items():
        addresses[name] = first_fit(end, size)
        end = addresses[name] + size
    return addresses


@dataclass
class SharedImage:
    width: int
    height: int
    tensors: list[str]


def place_in_images(
    extents: Mapping[str, tuple[int, int]], lives: Mapping[str, Lifetime]
) -> list[SharedImage]:
    """Images for the tensors. Each uses the top left corner of an image that may be larger.

    Whole images are reused, never their memory alone, so no driver sees aliased images.
    """
    images: list[SharedImage] = []
    busy: dict[int, set[int]] = defaultdict(set)  # by layer
    for name in sorted(extents, key=lambda name: -extents[name][0] * extents[name][1]):
        width, height = extents[name]
        in_use = set().union(*(busy[layer] for layer in lives[name]))
        growth = {
            index: max(width, image.width) * max(height, image.height) - image.width * image.height
            for index, image in enumerate(images)
            if index not in in_use
        }
        best = min(growth, key=growth.__getitem__, default=None)
        if best is None or growth[best] > width * height:
            best = len(images)
            images.append(SharedImage(width, height, []))
        image = images[best]
        image.width, image.height = max(width, image.width), max(height, image.height)
        image.tensors.append(name)
        for layer in lives[name]:
            busy[layer].add(best)
    return images
