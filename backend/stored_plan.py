"""Format 1 of a plan that is kept for years, as a night's control is.

The classes here are frozen. When Plan changes, change the two conversions. When a plan needs
something that format 1 cannot say, add a format beside it. tests/stored runs a plan of each.
"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from backend.errors import UnsupportedError
from backend.gpu import FLOAT16, ROBUST_ACCESS
from backend.plan import Binding, Buffer, Dispatch, Image, LayerInfo, Pipeline, Plan, Port


class Stored(BaseModel):
    """No field has a default and none is ignored, so nothing loads with a wrong value."""

    model_config = ConfigDict(
        extra="forbid", from_attributes=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


class _Buffer(Stored):
    size: int
    memory: Literal["device", "upload", "readback"]
    content: bytes | int | None


class _Image(Stored):
    width: int
    height: int
    format: Literal["rgba16f", "rgba32f"]
    linear: bool


class _Pipeline(Stored):
    spirv: bytes
    constants: tuple[int, ...]
    descriptors: tuple[
        Literal["storage_buffer", "uniform_buffer", "sampled_image", "storage_image"], ...
    ]
    push_size: int


class _Binding(Stored):
    resource: int
    offset: int
    size: int


class _Dispatch(Stored):
    pipeline: int
    bindings: tuple[_Binding, ...]
    groups: tuple[int, int, int]
    push: bytes
    barrier: bool
    new_submit: bool
    layer: int


class _Port(Stored):
    name: str
    shape: tuple[int, ...]
    dtype: str
    resource: int


class _Layer(Stored):
    nodes: tuple[str, ...]
    kernel: str
    flops: int
    bytes_moved: int
    inputs: tuple[str, ...]
    output: str | None
    tuning_key: str | None


class StoredPlan(Stored):
    resources: tuple[_Buffer | _Image, ...]
    pipelines: tuple[_Pipeline, ...]
    dispatches: tuple[_Dispatch, ...]
    inputs: tuple[_Port, ...]
    outputs: tuple[_Port, ...]
    weights: None  # they are kept beside it
    robust: bool
    float16: bool
    layers: tuple[_Layer, ...]
    single_uploads: bool


def store_plan(plan: Plan) -> StoredPlan:
    """Without its weights and readouts."""
    if others := sorted(set(plan.features) - {ROBUST_ACCESS, FLOAT16}):
        raise UnsupportedError(f"a plan that needs {', '.join(others)} cannot be stored")
    parts = ("resources", "pipelines", "dispatches", "inputs", "outputs", "layers")
    return StoredPlan(
        **{name: getattr(plan, name) for name in parts},
        weights=None,
        robust=ROBUST_ACCESS in plan.features,
        float16=FLOAT16 in plan.features,
        single_uploads=plan.single_uploads,
    )


def restore_plan(stored: StoredPlan, weights: Path | None) -> Plan:
    """Parts are passed by name, so a field that was renamed fails here."""
    return Plan(
        resources=tuple(
            Image(**dict(one)) if isinstance(one, _Image) else Buffer(**dict(one))
            for one in stored.resources
        ),
        pipelines=tuple(Pipeline(**dict(one)) for one in stored.pipelines),
        dispatches=tuple(map(_dispatch, stored.dispatches)),
        inputs=tuple(Port(**dict(one)) for one in stored.inputs),
        outputs=tuple(Port(**dict(one)) for one in stored.outputs),
        weights=weights,
        features=(ROBUST_ACCESS,) * stored.robust + (FLOAT16,) * stored.float16,
        layers=tuple(LayerInfo(**dict(one)) for one in stored.layers),
        single_uploads=stored.single_uploads,
    )


def _dispatch(stored: _Dispatch) -> Dispatch:
    bindings = tuple(Binding(**dict(one)) for one in stored.bindings)
    return replace(Dispatch(**dict(stored)), bindings=bindings)
