"""The product of two computed tensors.

It reads and writes its matrices wherever they lie, so the reshapes and transposes that split and
join attention heads need no copies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from backend.ir.layer import Layer
from backend.ir.tensor import Tensor, ceil_div
from backend.ops import tiles
from backend.ops.matrices import Place, Shape, find_place, whole_tensor
from backend.ops.remap import Remap
from backend.ops.tunable import Tunable, workgroups
from backend.recipe import Choice, Recipe

OUTPUT, LEFT, RIGHT = range(3)
# Fusing a move into the product traces every element. A move of more elements is not fused.
MOST_FOLLOWED = 1 << 22
# Longer sums are done in fp32: attention's small positive terms would round away in a half total.
LONGEST_HALF_SUM = 1024


@dataclass(kw_only=True, eq=False)
class MatMul(Tunable):
    batch: tuple[int, int]
    height: int
    width: int
    terms: int
    places: dict[int, Place]  # of OUTPUT, LEFT and RIGHT
    scale: float = 1.0

    @classmethod
    def of(cls, left: Tensor, right: Tensor, output: Tensor) -> "MatMul":
        """Each input has the output's batch, or one matrix. Channels run along the last axis."""
        *axes, height, width = output.shape
        batch = prod(axes[:-1]), prod(axes[-1:])
        return cls(
            inputs=[left, right],
            output=output,
            batch=batch,
            height=height,
            width=width,
            terms=left.shape[-1],
            places={
                side: whole_tensor((*batch, *t.shape[-2:]), prod(t.shape[:-2]) == 1)
                for side, t in enumerate((output, left, right))
            },
        )

    def reading(self, tensor: Tensor, source: Tensor) -> "MatMul":
        # By name, since a cast between float types leaves one tensor with two types.
        return replace(self, inputs=[source if t.name == tensor.name else t for t in self.inputs])

    def reading_through(self, move: Remap) -> "MatMul | None":
        """This product, reading the input of `move` in place of its output."""
        side, source = LEFT if self.inputs[0].name == move.output.name else RIGHT, move.inputs[0]
        if not self._can_follow(side, move) or source.value is not None:
            return None
        elements = move.sources()[self._elements(side, move.output)]
        for transposed in (False, True) if side == RIGHT else (False,):
            if place := find_place(elements, source.layout, transposed):
                return replace(
                    self.reading(move.output, source), places=self.places | {side: place}
                )
        return None

    def writing_through(self, move: Remap) -> "MatMul | None":
        """This product, writing the output of `move` in place of its input."""
        if not self._can_follow(OUTPUT, move) or not all(axis.is_whole for axis in move.axes):
            return None
        targets = np.empty(self.output.size, np.int64)
        targets[move.sources()] = np.arange(targets.size)
        place = find_place(targets[self._elements(OUTPUT, self.output)], move.output.layout, False)
        return place and replace(self, places=self.places | {OUTPUT: place})

    def makes_wide(self, wide: Sequence[bool]) -> bool:
        return False

    def computes_wide(self, wide: Sequence[bool]) -> bool:
        return self.terms > LONGEST_HALF_SUM or (self.scale != 1 and any(wide))

    @property
    def tuning_key(self) -> str:
        kind = "transposed " * self.places[RIGHT].transposed
        return f"matmul {prod(self.batch)}x{self.height}x{self.terms} by {kind}{self.width}"

    def default_choice(self, recipe: Recipe) -> Choice:
        return tiles.default_tile(self._work, recipe.workgroup, recipe)

    def alternatives(self, recipe: Recipe) -> list[Choice]:
        return tiles.other_tiles(self._work, workgroups(recipe), recipe)

    def lower(self, recipe: Recipe) -> Layer:
        assert self.choice is not None
        return Layer(
            "matmul",
            tiles.tile_grid(self._work, self.choice, recipe),
            tuple(self.inputs),
            self.output,
            defines=tiles.tile_defines(self.choice),
            constants=(self.places[RIGHT].transposed, self.terms % 4 > 0, self.scale != 1),
            parameters=(
                *(number for side in (OUTPUT, LEFT, RIGHT) for number in self.places[side].numbers),
                *(prod(self.batch), self.batch[1], self.height, self.width, self.terms),
                float(self.scale),
            ),
            flops=2 * self.output.size * self.terms,
            loops=self._work.depth,
        )

    @property
    def _work(self) -> tiles.Work:
        slices, depth = ceil_div(self.width, 4), ceil_div(self.terms, 4)
        return tiles.Work("matmul", self.height, slices, depth, prod(self.batch))

    def _shape(self, side: int) -> Shape:
        rows = self.terms if side == RIGHT else self.height
        return *self.batch, rows, self.terms if side == LEFT else self.width

    def _elements(self, side: int, tensor: Tensor) -> np.ndarray:
        return self.places[side].elements(self._shape(side), tensor.layout)

    def _can_follow(self, side: int, move: Remap) -> bool:
        return move.stays_inside and max(move.output.size, prod(self._shape(side))) <= MOST_FOLLOWED
