"""The table of translations."""

from collections.abc import Callable

from backend.tflite.builder import LiteBuilder
from backend.tflite.graph import LiteCall

# Each returns the name of the call's result, or a list of them. An NCHW one is marked as Planar.
Translation = Callable[[LiteBuilder, LiteCall], str | list[str]]
TRANSLATIONS: dict[str, Translation] = {}


def translates(*ops: str) -> Callable[[Translation], Translation]:
    def register(function: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(ops, function))
        return function

    return register
