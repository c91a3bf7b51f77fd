"""Order dispatches: cut them to the GPU's limits, and place barriers and submits."""

import struct
from itertools import product

from backend.ir.tensor import ceil_div
from backend.plan import Binding, Dispatch
from backend.recipe import Recipe

PUSH = struct.Struct("<2i")  # first_group in shaders/grid.glsl
# GPU watchdogs cut work off at about 2 s. A phone that manages 20 GFLOP/s needs 0.4 s for this.
LEAST_SUBMIT_COST = 8_000_000_000
SUBMIT_COST_A_LANE = 1_000_000
# More layers than this without a barrier gain nothing, and would make the search quadratic.
MOST_OVERLAPPED = 8


def _overlap(a: Binding, b: Binding) -> bool:
    is_image = a.size == 0
    return a.resource == b.resource and (
        is_image or (a.offset < b.offset + b.size and b.offset < a.offset + a.size)
    )


class Dispatcher:
    def __init__(self, recipe: Recipe) -> None:
        self.dispatches: list[Dispatch] = []
        self._most_groups = recipe.gpu.limits.workgroup_count
        self._most_cost = max(LEAST_SUBMIT_COST, recipe.busy_lanes * SUBMIT_COST_A_LANE)
        self._most_overlapped = 1 if recipe.full_barriers else MOST_OVERLAPPED
        self._submit_cost = 0
        self._running: list[tuple[list[Binding], Binding]] = []  # since the last barrier

    def add(
        self,
        layer: int,
        pipeline: int,
        bindings: tuple[Binding, ...],
        written: Binding,
        groups: tuple[int, int],
        cost: int,
    ) -> None:
        """Add the dispatches of one layer. `cost` is its work, in floating-point operations."""
        barrier = self._needs_barrier(list(bindings), written)
        steps = [min(count, self._most_groups) for count in groups]
        longest = groups.index(max(groups))
        steps[longest] = min(steps[longest], ceil_div(groups[longest], cost // self._most_cost + 1))
        for x, y in product(range(0, groups[0], steps[0]), range(0, groups[1], steps[1])):
            wide, high = min(steps[0], groups[0] - x), min(steps[1], groups[1] - y)
            share = cost * wide * high // (groups[0] * groups[1])
            new_submit = self._submit_cost > 0 and self._submit_cost + share > self._most_cost
            self._submit_cost = share if new_submit else self._submit_cost + share
            # Pieces write different parts of one binding, which no driver or validator can tell.
            wait = barrier or (x, y) != (0, 0)
            self.dispatches.append(
                Dispatch(
                    pipeline, bindings, (wide, high, 1), PUSH.pack(x, y), wait, new_submit, layer
                )
            )

    def _needs_barrier(self, used: list[Binding], written: Binding) -> bool:
        needed = len(self._running) >= self._most_overlapped or any(
            any(_overlap(written, binding) for binding in earlier_used)
            or any(_overlap(earlier_written, binding) for binding in used)
            for earlier_used, earlier_written in self._running
        )
        if needed:
            self._running.clear()
        self._running.append((used, written))
        return needed
