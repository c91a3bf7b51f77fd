"""Runs a random graph on the GPU, and judges its outputs and layers as a default run does."""

from dataclasses import dataclass, replace

from backend.gpu import ANY_GPU
from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.accuracy import Reference
from harness.devices import Host
from harness.request.options import Options
from harness.session.output_check import OutputCheck
from harness.session.session import open_session
from harness.subjects.plan_subject import PlanSubject
from harness.support.progress import Line
from harness.workloads import Workload
from tests.harness.accuracy.random_graphs import random_graph
from tests.harness.accuracy.random_quantized import random_quantized_graph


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


def host_session():
    return open_session(Host(), Options(), Line())


def graph_for(seed, quantized):
    return (random_quantized_graph if quantized else random_graph)(seed)


def verdicts(session, seed, quantized=False):
    proto, inputs = graph_for(seed, quantized)
    model = model_from_proto(proto, f"seed{seed}")
    workload = Workload(model.name, model, True, inputs, Reference(model, inputs))
    half, other = variants_for(seed)
    for variant in half, other, *[replace(other, precision="int8")] * model.has_integer_layers:
        check = OutputCheck.of(workload.reference, variant)
        plan = make_plan(model, replace(variant, gpu=session.gpu))
        with PlanSubject(session, plan, workload, check) as subject:
            subject.check_layers()
        row = check.columns() | subject.columns()
        yield Verdict(variant, row["status"], row["reason"], check.worst.bound_ratio)
