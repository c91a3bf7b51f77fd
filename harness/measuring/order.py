"""The order in which subjects take their turns."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Time = TypeVar("Time")


def cycle_length(count: int) -> int:
    """After this many rounds, each subject has had each place, and followed each other, equally."""
    return 2 if count <= 2 else 2 * count


def turn_order(count: int, round_number: int) -> list[int]:
    """A row of a Williams square, with every second round the mirror of the one before.

    The mirror gives all subjects the same mean place after any even number of rounds, so a sweep
    too wide to finish a cycle is still fair under steady drift.
    """
    row, mirrored = divmod(round_number, 2)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    order = [(first + row) % count for first in zigzag]
    return order[::-1] if mirrored else order


def in_turns(items: Sequence[Item], rounds: int, time: Callable[[Item], Time]) -> list[list[Time]]:
    """Each item's times, by round. For short passes, where a Scheduler would be too much."""
    times: list[list[Time]] = [[] for _ in items]
    for number in range(rounds):
        for place in turn_order(len(items), number):
            times[place].append(time(items[place]))
    return times
