"""Ops that can be computed in several ways, of which `bench tune` finds the fastest."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import zip_longest

from backend.errors import UnsupportedError
from backend.ir.choice import Choice
from backend.ir.layer import Target
from backend.ops.base import Op
from backend.variant import Variant

WORKGROUPS = (32, 64, 128, 256)


def workgroups(variant: Variant, target: Target) -> list[int]:
    """The sizes worth trying, the variant's own first."""
    most = target.gpu.limits.workgroup_invocations
    return list(dict.fromkeys([variant.workgroup, *(size for size in WORKGROUPS if size <= most)]))


def in_turns(*ranked: list[Choice]) -> list[Choice]:
    """The best of each list, then the second best of each, and so on."""
    return [choice for choices in zip_longest(*ranked) for choice in choices if choice]


@dataclass(kw_only=True, eq=False)
class Tunable(Op):
    choice: Choice | None = None  # set by `settle`

    @abstractmethod
    def default_choice(self, variant: Variant, target: Target) -> Choice: ...

    @abstractmethod
    def alternatives(self, variant: Variant, target: Target) -> list[Choice]:
        """The most promising first."""

    def candidates(self, variant: Variant, target: Target) -> list[Choice]:
        default = self.default_choice(variant, target)
        return list(dict.fromkeys([default, *self.alternatives(variant, target)]))

    def settle(self, variant: Variant, target: Target) -> list[Op]:
        choice = target.choices.get(self.tuning_key or "")
        if choice and choice not in self.candidates(variant, target):
            raise UnsupportedError(f"its tuning is no way to compute {self.nodes[0]} on this GPU")
        return self.parts(choice or self.default_choice(variant, target), variant, target)

    def parts(self, choice: Choice, variant: Variant, target: Target) -> list[Op]:
        return [replace(self, choice=choice)]
