"""Which release this is, and which code."""

import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path


def own_version() -> str:
    try:
        return version("vkbench")
    except PackageNotFoundError:
        return "unknown"  # a checkout that is on the path but not installed


@cache
def code_hash(*packages: str) -> bytes:
    """Of these packages of harness, for the key of a cached result that their code decides."""
    root = Path(__file__).parents[1]
    sources = (path for package in packages for path in sorted((root / package).glob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
