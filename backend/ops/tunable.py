"""Ops that can be computed in several ways, of which `bench tune` finds the fastest."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import zip_longest

from backend.errors import UnsupportedError
from backend.ops.base import Op
from backend.recipe import Choice, Recipe

WORKGROUPS = (32, 64, 128, 256)


def workgroups(recipe: Recipe) -> list[int]:
    """The sizes worth trying, the variant's own first."""
    most = recipe.gpu.limits.workgroup_invocations
    return list(dict.fromkeys([recipe.workgroup, *(size for size in WORKGROUPS if size <= most)]))


def in_turns(*ranked: list[Choice]) -> list[Choice]:
    """The best of each list, then the second best of each, and so on."""
    return [choice for choices in zip_longest(*ranked) for choice in choices if choice]


@dataclass(kw_only=True, eq=False)
class Tunable(Op):
    choice: Choice | None = None  # set by `settle`

    @abstractmethod
    def default_choice(self, recipe: Recipe) -> Choice: ...

    @abstractmethod
    def alternatives(self, recipe: Recipe) -> list[Choice]:
        """The most promising first."""

    def candidates(self, recipe: Recipe) -> list[Choice]:
        default = self.default_choice(recipe)
        return list(dict.fromkeys([default, *self.alternatives(recipe)]))

    def settle(self, recipe: Recipe) -> list[Op]:
        choice = recipe.choices.get(self.tuning_key or "")
        if choice and choice not in self.candidates(recipe):
            raise UnsupportedError(f"its tuning is no way to compute {self.nodes[0]} on this GPU")
        return self.parts(choice or self.default_choice(recipe), recipe)

    def parts(self, choice: Choice, recipe: Recipe) -> list[Op]:
        return [replace(self, choice=choice)]
