"""Tells a full disk from other failures."""

import errno

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that is the error, or what it was raised from."""
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return True
    return error is not None and is_disk_full(error.__cause__)
