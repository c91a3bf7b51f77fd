"""Which release this is."""

from importlib.metadata import PackageNotFoundError, version


def own_version() -> str:
    try:
        return version("vkbench")
    except PackageNotFoundError:
        return "unknown"  # a checkout that is on the path but not installed
