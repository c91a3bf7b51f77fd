"""Whether a driver computes a precision in half: it may ignore mediump, or demote highp."""

from dataclasses import dataclass

import numpy as np

from backend.gpu import Gpu
from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import Tensor
from backend.ops.base import Op
from backend.ops.graph import Graph
from backend.plan import Plan
from backend.planning.lowering import lower
from backend.planning.planner import plan_steps
from backend.recipe import Recipe

# In half, 1 + 2^-12 rounds back to 1. In single precision 64 such steps add 2^-6, which half
# storage can hold.
STEPS, ADDEND = 64, 2.0**-12
PROBE_INPUTS = {"start": np.ones(4, np.float32), "addend": np.full(4, ADDEND, np.float32)}


@dataclass(kw_only=True, eq=False)
class _RepeatedSum(Op):
    def lower(self, recipe: Recipe) -> Layer:
        grid = fit_grid(1, 1, recipe)
        return Layer("probe", grid, tuple(self.inputs), self.output, parameters=(STEPS,))


def probe_plan(precision: str, gpu: Gpu, emulated: bool = False, storage: str = "texture") -> Plan:
    """The probe, reading and writing as the kernels do: a driver may demote by image format."""
    inputs = [Tensor(name, value.shape) for name, value in PROBE_INPUTS.items()]
    op = _RepeatedSum(inputs=inputs, output=Tensor("sum", (4,)), nodes=("probe",))
    graph = Graph(tuple(inputs), (op,), {"sum": op.output})
    recipe = Recipe(gpu, precision, storage, emulated=emulated)
    return plan_steps(lower(graph, recipe), recipe)


def computed_in_half(outputs: dict[str, np.ndarray]) -> bool | None:
    """None if the sum is that of neither precision, and so says nothing."""
    for in_half, expected in ((True, 1), (False, 1 + STEPS * ADDEND)):
        if np.all(np.abs(outputs["sum"] - expected) < STEPS * ADDEND / 8):
            return in_half
    return None
