"""One signature of a .tflite file, as a flat list of calls."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from backend.flatbuffer import FlatTable, optional_table
from backend.onnx_builder import UntranslatableError
from backend.tflite.allowance import SizeAllowance
from backend.tflite.schema import OPTIONS_SLOT, Operator

DYNAMIC = -1
MOST_SETTINGS = 4096
NO_FIELDS = memoryview(bytes([8, 0, 0, 0, 4, 0, 4, 0, 4, 0, 0, 0]))  # a table of defaults

Options = TypeVar("Options", bound=FlatTable)


@dataclass(frozen=True, eq=False)
class Quantization:
    """One scale, or one for each index along `axis`, or one for each block along it."""

    scale: np.ndarray
    zero_point: np.ndarray
    axis: int = 0
    block_size: int = 0


@dataclass(eq=False)
class LiteTensor:
    name: str
    shape: tuple[int, ...]  # with DYNAMIC. Old files leave it empty where they do not know it
    type: str  # one of codes.TYPES
    data: np.ndarray | None = None
    quantization: Quantization | None = None

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.type)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def fixed_shape(self) -> tuple[int, ...]:
        if DYNAMIC in self.shape:
            raise UntranslatableError("with a dynamic shape")
        return self.shape

    @property
    def constant(self) -> np.ndarray:
        """Of a tensor that holds axes, sizes or the like."""
        if self.data is None:
            raise UntranslatableError("with computed settings")
        if self.data.size > MOST_SETTINGS:
            raise UntranslatableError(f"with over {MOST_SETTINGS:,} settings")
        return self.data

    def check_type(self) -> None:
        if self.type.isupper():
            raise UntranslatableError(f"on {self.type.lower()} values")
        if self.data is None and self.quantization and self.quantization.scale.ndim:
            raise UntranslatableError("with a scale for each channel of an activation")


@dataclass(frozen=True)
class LiteCall:
    op: str
    place: str  # the operator's index in its subgraph, after that of any composite around it
    version: int
    operands: list[LiteTensor | None]
    outputs: list[LiteTensor]
    table: Operator

    @property
    def inputs(self) -> list[LiteTensor]:
        return [tensor for tensor in self.operands if tensor]

    @property
    def output(self) -> LiteTensor:
        return self.outputs[0]

    def optional(self, index: int) -> LiteTensor | None:
        return self.operands[index] if index < len(self.operands) else None

    def options(self, kind: type[Options]) -> Options:
        return optional_table(OPTIONS_SLOT, kind).read(self.table) or kind(NO_FIELDS)


@dataclass(frozen=True)
class LiteGraph:
    inputs: dict[str, LiteTensor]
    outputs: dict[str, LiteTensor]
    calls: list[LiteCall]
    allowance: SizeAllowance  # for its translation
