"""Give each activation a place, sharing memory between those that are never alive together."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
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


class _Taken:
    """Which places are taken during which layers.

    It is a segment tree over the layers, whose nodes hold merged runs of places. So a step costs
    the same whether three tensors are alive or three thousand.
    """

    def __init__(self, lives: Iterable[Lifetime]) -> None:
        self._height = max((life.stop for life in lives), default=0).bit_length()
        # By node of the tree: the bounds of the places that are taken during all of the node's
        # layers, and of those taken during any of them.
        self._throughout: dict[int, list[int]] = defaultdict(list)
        self._ever: dict[int, list[int]] = defaultdict(list)

    def add(self, life: Lifetime, start: int, end: int) -> None:
        within, above = self._nodes(life)
        for tree, nodes in (self._throughout, within), (self._ever, within | above):
            for node in nodes:
                edges = tree[node]
                first, last = bisect_left(edges, start), bisect_right(edges, end)
                edges[first:last] = [start] * (1 - first % 2) + [end] * (1 - last % 2)

    def during(self, life: Lifetime) -> list[tuple[int, int]]:
        """In order of their starts. They may overlap."""
        within, above = self._nodes(life)
        edges = [edge for node in within for edge in self._ever[node]]
        edges += [edge for node in above for edge in self._throughout[node]]
        return sorted(zip(edges[::2], edges[1::2], strict=True))

    def _nodes(self, life: Lifetime) -> tuple[set[int], set[int]]:
        """The fewest nodes that make up `life`, and their ancestors. Node n has 2n and 2n + 1."""
        low, high = life.start + (1 << self._height), life.stop + (1 << self._height)
        within, above = set(), set()
        while low < high:
            within |= {low} if low % 2 else set()
            within |= {high - 1} if high % 2 else set()
            low, high = (low + 1) // 2, high // 2
        for node in within:
            while (node := node // 2) and node not in above:
                above.add(node)
        return within, above


def place_in_buffers(sizes: Mapping[str, int], lives: Mapping[str, Lifetime]) -> dict[str, int]:
    """An address for each tensor: largest first, each in the lowest gap that is free."""
    taken, addresses = _Taken(lives.values()), {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        address = 0
        for start, end in taken.during(lives[name]):
            if address + sizes[name] <= start:
                break
            address = first_fit(max(address, end), sizes[name])
        addresses[name] = address
        taken.add(lives[name], address, align(address + sizes[name]))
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
    taken = _Taken(lives.values())
    for name in sorted(extents, key=lambda name: -extents[name][0] * extents[name][1]):
        width, height = extents[name]
        best, least = len(images), width * height + 1  # a new image, unless growing one costs less
        for index in _gaps(taken.during(lives[name]), len(images)):
            image = images[index]
            grown = max(width, image.width) * max(height, image.height)
            if (growth := grown - image.width * image.height) < least:
                best, least = index, growth
            if least == 0:
                break
        if best == len(images):
            images.append(SharedImage(width, height, []))
        image = images[best]
        image.width, image.height = max(width, image.width), max(height, image.height)
        image.tensors.append(name)
        taken.add(lives[name], best, best + 1)
    return images


def _gaps(runs: list[tuple[int, int]], count: int) -> Iterator[int]:
    """The numbers below `count` that are in none of the runs."""
    free = 0
    for start, end in [*runs, (count, count)]:
        yield from range(free, start)
        free = max(free, end)
