"""The control: a plan saved on a model's first night, which takes turns with it ever after.

Its shaders, weights and input never change, so when its time does, the phone has changed.
"""

import hashlib
import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from backend.cache import cached_file
from backend.errors import UnsupportedError
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.variant import Variant
from harness.request.variants import expand
from harness.subjects.backend_cases import plan_case
from harness.subjects.cases import Case, Setup
from harness.workloads import Workload
from reports.store import Run

Inputs = dict[str, np.ndarray]


class _Saved(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    plan: Plan
    shape: str


class Controls:
    """A kind of case, for Options.extra_kinds. Pins are archives, by the model's input shape."""

    def __init__(self, pins: list[bytes]) -> None:
        self._pins = pins
        self.new: dict[str, bytes] = {}  # by hash
        self.unreadable: set[str] = set()  # hashes

    def __call__(self, setup: Setup, workload: Workload) -> list[Case]:
        for pin in self._pins:
            try:
                shape, plan, inputs = _unpack(pin)
            except (zipfile.BadZipFile, KeyError, ValueError):
                self.unreadable.add(pin_hash(pin))
                continue
            if shape == workload.shape:
                break
        else:
            if not (fresh := _fresh_plan(setup, workload)):
                return []
            pin = _pack(workload.shape, fresh, workload.inputs)
            self.new[pin_hash(pin)] = pin
            _, plan, inputs = _unpack(pin)  # so that the first night runs what later ones will
        pinned = replace(workload, inputs=inputs)
        return [plan_case(setup, pinned, Variant(), plan, checked=False, control=pin_hash(pin))]


def pin_hash(pin: bytes) -> str:
    return hashlib.sha256(pin).hexdigest()[:16]


def fold_controls(run: Run) -> Run:
    """A control is no variant. Its time goes into the rows that it took turns with."""
    is_control = run.results["control"] != ""
    controls = run.results[is_control].set_index("group")
    rows = run.results[~is_control]
    rows = rows.assign(
        control=rows["group"].map(controls["control"]).fillna(""),
        control_ms=rows["group"].map(controls["median_ms"]),
    )
    samples, layers = (t[t["case"].isin(rows["case"])] for t in (run.samples, run.layers))
    return Run(run.id, rows, samples, run.rounds, layers)


def _fresh_plan(setup: Setup, workload: Workload) -> Plan | None:
    """With the built-in shaders, and in the profile's own precision if the suite runs that."""
    variants = expand(setup.options.axes, setup.profile, setup.target.gpu)
    for variant in sorted(variants, key=lambda one: one.precision != setup.profile.precision):
        try:
            plain = replace(variant, shaders=None, emulated=False)
            return make_plan(workload.model, plain, setup.target)
        except UnsupportedError:
            continue
    return None


def _pack(shape: str, plan: Plan, inputs: Inputs) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        saved = _Saved(plan=replace(plan, weights=None, readouts=()), shape=shape)
        archive.writestr("plan.json", saved.model_dump_json())
        if plan.weights:
            archive.writestr("weights", plan.weights.read_bytes())
        for number, port in enumerate(plan.inputs):
            archive.writestr(f"input-{number}", inputs[port.name].astype(port.dtype).tobytes())
    return data.getvalue()


def _unpack(pin: bytes) -> tuple[str, Plan, Inputs]:
    with zipfile.ZipFile(io.BytesIO(pin)) as archive:
        saved = _Saved.model_validate_json(archive.read("plan.json"))
        inputs = {
            port.name: np.frombuffer(archive.read(f"input-{n}"), port.dtype).reshape(port.shape)
            for n, port in enumerate(saved.plan.inputs)
        }
        weights = (
            _weights_file(archive.read("weights")) if "weights" in archive.namelist() else None
        )
    return saved.shape, replace(saved.plan, weights=weights), inputs


def _weights_file(content: bytes) -> Path:
    name = hashlib.sha256(content).hexdigest()
    return cached_file("weights", name, lambda path: path.write_bytes(content))
