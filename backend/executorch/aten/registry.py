"""The table of translations."""

from collections.abc import Callable
from typing import TypeVar

from backend.executorch.calls import PteTensor

# Each takes the builder, the call's first result as the file describes it, and the arguments of
# the ATen op. It returns the name of its result, a list of names, or the constant that it equals.
Translation = Callable[..., str | list[str] | PteTensor]
Function = TypeVar("Function", bound=Translation)
TRANSLATIONS: dict[str, Translation] = {}


def translates(*ops: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        TRANSLATIONS.update(dict.fromkeys(ops, function))
        return function

    return register
