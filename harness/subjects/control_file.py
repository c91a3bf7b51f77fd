"""A pin: the ZIP archive that keeps a control. docs/results.md has its format."""

import hashlib
import io
import zipfile
from dataclasses import dataclass
from typing import Literal

import numpy as np

from backend.cache import cached_file
from backend.plan import Plan
from backend.stored_plan import Stored, StoredPlan, restore_plan, store_plan


@dataclass(frozen=True)
class Control:
    shape: str  # of the model's inputs
    plan: Plan
    inputs: dict[str, np.ndarray]


class _Head(Stored):
    format: Literal[1] = 1
    plan: StoredPlan
    shape: str


def pin_hash(pin: bytes) -> str:
    return hashlib.sha256(pin).hexdigest()[:16]


def write_pin(control: Control) -> bytes:
    data, plan = io.BytesIO(), control.plan
    with zipfile.ZipFile(data, "w") as archive:
        head = _Head(plan=store_plan(plan), shape=control.shape)
        archive.writestr("plan.json", head.model_dump_json())
        if plan.weights:
            archive.writestr("weights", plan.weights.read_bytes())
        for n, port in enumerate(plan.inputs):
            archive.writestr(f"input-{n}", control.inputs[port.name].astype(port.dtype).tobytes())
    return data.getvalue()


def read_pin(pin: bytes) -> Control | None:
    """None if it is damaged, or from a newer release."""
    try:
        with zipfile.ZipFile(io.BytesIO(pin)) as archive:
            head = _Head.model_validate_json(archive.read("plan.json"))
            inputs = {
                port.name: np.frombuffer(archive.read(f"input-{n}"), port.dtype).reshape(port.shape)
                for n, port in enumerate(head.plan.inputs)
            }
            content = archive.read("weights") if "weights" in archive.namelist() else b""
    except Exception:  # zipfile alone has seven kinds of error for a changed byte
        return None
    name = hashlib.sha256(content).hexdigest()
    weights = cached_file("weights", name, lambda to: to.write_bytes(content)) if content else None
    return Control(head.shape, restore_plan(head.plan, weights), inputs)
