"""The order in which subjects take their turns."""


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
