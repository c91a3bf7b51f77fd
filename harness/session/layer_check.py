"""The check of every layer that follows a variant's timed rounds. A clean one is remembered."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from backend.cache import cache_dir, cached_file, keep
from backend.errors import InputError
from backend.planning.readouts import exposing
from backend.recipe import INT8
from backend.runner.encoding import encode_plan
from harness.accuracy import Reference
from harness.accuracy.cpu import Arrays
from harness.layers.check import LayerFault, first_outside
from harness.layers.stages import CpuGraph, tensors_of
from harness.session.output_check import Columns, OutputCheck
from harness.session.trial import Trial
from harness.support.arrays import arrays_hash
from harness.support.version import code_hash
from harness.workloads import Workload

JUDGES = ("accuracy", "layers", "session")  # packages whose verdict is remembered
REPEATS, REPEAT_S = 32, 2.0  # for a fault that comes and goes


def check_layers(timed: Trial, workload: Workload, outputs: OutputCheck) -> Columns:
    """Its columns of the variant's row."""
    other = _other_inputs(workload.inputs)
    (last,) = timed.answer(other)
    name = _key(timed, workload, outputs, last)
    row: Columns = {"layers_checked": True}
    if keep(cache_dir() / "checks" / name):
        return row
    fault, repeated = _find_fault(timed, workload.cpu_graph, outputs, other, last)
    said = outputs.columns()
    already = said["reason"] if said["status"] == "wrong" else ""
    if fault:
        reason = f"{fault}" + f". In the outputs: {already}" * bool(already)
        row |= {"status": "wrong", "reason": reason, "wrong_layer": ",".join(fault.stage.names)}
    elif not (already or repeated) and (why := _why_wrong(workload, other, last, outputs)):
        reason = f"given a new input after {timed.inferences} inferences, {why}"
        row |= {"status": "wrong", "reason": reason}
    elif not already:
        cached_file("checks", name, Path.touch)
    return row


def _other_inputs(inputs: Arrays) -> Arrays:
    """As valid as these, but different: a layer that has stopped running cannot follow them."""
    moved = {name: np.roll(array, 1) for name, array in inputs.items()}
    return {
        name: np.asarray(array * 0.75, array.dtype) if array.dtype.kind == "f" else array
        for name, array in moved.items()
    }


def _find_fault(
    timed: Trial, cpu: CpuGraph, outputs: OutputCheck, other: Arrays, last: Arrays
) -> tuple[LayerFault | None, bool]:
    """And whether a fresh load gives the timed plan's outputs to the bit, `last` included. If it
    does not, as many inferences are played again, to meet whatever went wrong in them."""
    plan, half, repeated = timed.plan, outputs.precision not in ("fp32", INT8), True

    def hashed(values: Arrays) -> str:
        return arrays_hash({port.name: values[port.name] for port in plan.outputs})

    for batch in cpu.batches(cpu.stages(plan)):
        with Trial(timed.session, exposing(plan, tensors_of(batch)), other) as fresh:
            (tensors,) = fresh.answer(cpu.inputs)
            fault = first_outside(cpu, batch, tensors, half)
            same = outputs.seen == {hashed(tensors)} and hashed(last) == hashed(fresh.outputs)
            if not (fault or same):
                repeated = False
                fresh.sample(timed.inferences)
                seen = fresh.answer(cpu.inputs, REPEATS, REPEAT_S)
                faults = (first_outside(cpu, batch, each, half) for each in seen)
                fault = next((replace(it, late=True) for it in faults if it), None)
        if fault:
            return None if fault.may_be_overflow(half) else fault, True
    return None, repeated


def _why_wrong(workload: Workload, inputs: Arrays, outputs: Arrays, check: OutputCheck) -> str:
    with suppress(InputError):  # even the CPU has no answer for those inputs
        accuracy = Reference(workload.model, inputs).judge(outputs, check.precision)
        return accuracy.reason if accuracy.status == "wrong" else ""
    return ""


def _key(timed: Trial, workload: Workload, outputs: OutputCheck, last: Arrays) -> str:
    """With the outputs too, so that a driver which changes without saying so is checked again."""
    gpu, plan = timed.session.gpu, timed.plan
    seen = sorted(outputs.seen), arrays_hash(last)
    about = gpu.name, gpu.driver, workload.model.sha256, outputs.precision, seen
    weights = plan.weights.name if plan.weights else ""
    digest = hashlib.sha256(repr(about).encode() + encode_plan(plan, workload.inputs, weights, 0))
    digest.update(code_hash(*JUDGES))
    return digest.hexdigest()
