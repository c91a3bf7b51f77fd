"""Tables can share their contents and weights can be sparse, so a small file may stand for much."""

from backend.errors import InputError
from backend.user_files import LARGEST_MODEL, MIB

MOST_GROWTH = 200
LEAST_ALLOWED = 32 * MIB


class SizeAllowance:
    """The bytes that may still be made from a file."""

    def __init__(self, file_size: int) -> None:
        self._left = min(LARGEST_MODEL - MIB, LEAST_ALLOWED + MOST_GROWTH * file_size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left <= 0:
            raise InputError(
                f"once unpacked, it must be under 2 GiB and under {MOST_GROWTH} times its own size"
            )
