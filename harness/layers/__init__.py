"""Is each layer right? The CPU computes it again from the values that the GPU really gave it.

That tells a layer's own error from what it inherits, so its bound is far tighter than any that
a model's outputs can have.

    fault = find_fault(runner, plan, CpuGraph(model, inputs), half=True).fault
"""

from harness.layers.check import Fault, find_fault
from harness.layers.stages import CpuGraph

__all__ = ["CpuGraph", "Fault", "find_fault"]
