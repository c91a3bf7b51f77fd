"""A run in progress. It is filled in as the work goes, so an interruption loses nothing done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from backend.gpu import Gpu
from backend.plan import LayerInfo
from device_profiles import Profile
from harness.devices import Device
from harness.measuring.subject import Measurement, Subject
from harness.request.options import Options
from harness.session.output_check import OutputCheck
from harness.session.shared_runner import SharedRunner
from harness.workloads import Workload

Columns = dict[str, Any]  # a part of a row of the results table


@dataclass(frozen=True)
class Setup:
    """The device as it was found, and what the run asks of it."""

    device: Device
    gpu: Gpu
    profile: Profile
    target_gpu: Gpu  # what plans are made for: in a rehearsal, `gpu` under the profile's limits
    runner: SharedRunner
    options: Options
    rehearsal: bool
    mediump_honoured: bool | None = None
    highp_demoted: bool | None = None


class CaseSubject(Subject, Protocol):
    check: OutputCheck | None  # None where outputs are not judged

    def columns(self) -> Columns:
        """What it has learned of itself. These outrank every other source of a row."""


@dataclass
class Case:
    """One row of the results."""

    label: str  # for file names
    columns: Columns  # those that tell it from the others
    subject: CaseSubject | None = None  # None if it could not be built
    error: Exception | None = None  # why it could not
    diagnose: str = ""  # the command that finds the layer, should it be wrong
    index: int | None = None  # of its subject in the measurement
    layer_ms: list[tuple[LayerInfo, float]] = field(default_factory=list)
    layer_registers: dict[int, list[str]] = field(default_factory=dict)


Kind = Callable[[Setup, Workload], list[Case]]  # a kind of variant


@dataclass
class Group:
    """The variants of one model, with one input shape, on one device."""

    setup: Setup
    columns: Columns  # those that describe the model and its input
    cases: list[Case]
    measurement: Measurement = field(default_factory=Measurement)  # shared by a sweep's shapes
