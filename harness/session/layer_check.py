"""The check of every layer that follows a variant's timed rounds. A clean one is remembered."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from backend.cache import cache_dir, cached_file, keep
from backend.errors import InputError
from backend.plan import Plan
from backend.runner.client import Runner
from backend.runner.encoding import encode_plan
from harness.accuracy import Reference
from harness.layers.check import History, find_fault, other_inputs
from harness.session.output_check import OutputCheck
from harness.support.arrays import arrays_hash
from harness.workloads import Workload

JUDGES = ("accuracy", "layers")  # packages whose verdict is remembered


def check_layers(
    runner: Runner, plan: Plan, workload: Workload, outputs: OutputCheck, history: History
) -> dict[str, Any]:
    """Its columns of the variant's row."""
    name = _key(runner, plan, workload, outputs.precision, history)
    if keep(cache_dir() / "checks" / name):
        return {"layers_checked": True}
    found = find_fault(runner, plan, workload.cpu_graph, outputs.precision != "fp32", history)
    said = outputs.columns()
    already = said["reason"] if said["status"] == "wrong" else ""
    if found.fault:
        reason = f"{found.fault}" + f". In the outputs: {already}" * bool(already)
        layer = ",".join(found.fault.stage.names)
        return {"layers_checked": True, "wrong_layer": layer, "status": "wrong", "reason": reason}
    if already:
        return {"layers_checked": True}
    if not found.repeated and (reason := _wrong_later(workload, outputs.precision, history)):
        return {"layers_checked": True, "status": "wrong", "reason": reason}
    cached_file("checks", name, Path.touch)
    return {"layers_checked": True}


def _wrong_later(workload: Workload, precision: str, history: History) -> str:
    """For a fault that the timed plan showed, and a fresh load did not."""
    with suppress(InputError):  # even the CPU has no answer for those inputs
        reference = Reference(workload.model, other_inputs(workload.inputs))
        if (accuracy := reference.judge(history.last, precision)).status == "wrong":
            return f"given a new input after {history.inferences} inferences, {accuracy.reason}"
    return ""


def _key(runner: Runner, plan: Plan, workload: Workload, precision: str, history: History) -> str:
    """With the outputs too, so that a driver which changes without saying so is checked again."""
    gpu, weights = runner.probe(), plan.weights.name if plan.weights else ""
    seen = sorted(history.outputs), arrays_hash(history.last)
    about = gpu.name, gpu.driver, workload.model.sha256, precision, seen
    digest = hashlib.sha256(repr(about).encode() + encode_plan(plan, workload.inputs, weights, 0))
    for package in JUDGES:
        for source in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()
