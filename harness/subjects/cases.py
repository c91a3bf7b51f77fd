"""A run in progress. It is filled in as the work goes, so an interruption loses nothing done."""

from dataclasses import dataclass, field
from typing import Protocol

from backend.plan import LayerInfo
from harness.measuring.subject import Measurement, Subject
from harness.session.output_check import Columns, OutputCheck
from harness.session.session import Session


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


@dataclass
class CaseGroup:
    """The variants of one model, with one input shape, on one device."""

    session: Session
    columns: Columns  # those that describe the model and its input
    cases: list[Case]
    measurement: Measurement = field(default_factory=Measurement)  # shared by a sweep's shapes
