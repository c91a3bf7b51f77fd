"""A dashboard is made to be published, so it names no phone's serial and no host's address."""

import hashlib
import re
from collections.abc import Iterable

_ATTACHED = re.compile(r" ?Attached:(\n  .*)+")  # every other phone that adb lists
_WORKER = re.compile(r"\b(tls|tcp)://\S+:\d+")


def code(serial: str) -> str:
    """Enough to tell the phones of a lab apart."""
    return f"#{hashlib.sha256(serial.encode()).hexdigest()[:4]}"


def public(text: str, serials: Iterable[str | None]) -> str:
    text = _WORKER.sub(lambda found: code(found[0]), _ATTACHED.sub("", text))
    for serial in sorted(filter(None, serials), key=len, reverse=True):
        if serial in text:
            text = re.sub(rf"(?<!\w){re.escape(serial)}(?!\w)", code(serial), text)
    return text
