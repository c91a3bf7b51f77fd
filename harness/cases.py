"""A run in progress. It is filled in as the work goes, so an interruption loses nothing done."""

from dataclasses import dataclass, field

import numpy as np

from backend.gpu import Gpu
from backend.plan import LayerInfo
from backend.variant import Variant
from device_profiles import Profile
from harness.devices import Device
from harness.findings import OutputCheck, Startup
from harness.measuring.subject import Measurement
from harness.workloads import Workload


@dataclass(frozen=True)
class Setup:
    """The device, as it was found."""

    device: Device
    gpu: Gpu
    profile: Profile
    rehearsal: bool
    mediump_honoured: bool | None = None
    highp_demoted: bool | None = None


@dataclass
class Case:
    variant: Variant
    subject: int | None = None  # its index in the measurement; None if it could not be built
    error: Exception | None = None  # why it could not
    shader_hash: str = ""
    check: OutputCheck | None = None
    startup: Startup | None = None
    layers: tuple[LayerInfo, ...] = ()
    layer_ms: np.ndarray | None = None


@dataclass
class Group:
    """The variants of one workload on one device, which take turns with each other."""

    setup: Setup
    workload: Workload
    cases: list[Case]
    measurement: Measurement = field(default_factory=Measurement)
