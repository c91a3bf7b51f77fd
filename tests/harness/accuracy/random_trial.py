"""Runs a random graph on the GPU, and judges its outputs and layers as a default run does."""

from dataclasses import dataclass, replace

from backend.gpu import ANY_GPU
from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.accuracy import Reference
from harness.layers.check import find_fault
from harness.layers.stages import CpuGraph
from tests.harness.accuracy.random_graphs import random_graph


@dataclass(frozen=True)
class Verdict:
    variant: Recipe
    status: str
    reason: str
    bound_ratio: float  # of the outputs


def variants_for(seed):
    """One that really computes in half, and one that does not."""
    storage = {"storage": "texture", "tiling": "optimal"} if seed // 4 % 2 else {}
    return (
        Recipe(ANY_GPU, "mediump", emulated=True, **storage)
        if seed % 2
        else Recipe(ANY_GPU, "f16", **storage),
        Recipe(ANY_GPU, "highp" if seed // 2 % 2 else "fp32", **storage),
    )


def verdicts(runner, seed):
    proto, inputs = random_graph(seed)
    model = model_from_proto(proto, f"seed{seed}")
    reference, cpu = Reference(model, inputs), CpuGraph(model, inputs)
    for variant in variants_for(seed):
        plan = make_plan(model, replace(variant, gpu=runner.probe()))
        loaded = runner.load(plan, inputs)
        (outputs,) = loaded.run(1).outputs
        loaded.unload()
        accuracy = reference.judge(outputs, variant.precision)
        fault = find_fault(runner, plan, cpu, variant.half_storage).fault
        status, reason = ("wrong", str(fault)) if fault else (accuracy.status, accuracy.reason)
        yield Verdict(variant, status, reason, accuracy.bound_ratio)
