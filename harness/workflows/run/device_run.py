"""Everything that one run does on one device: probe, build the cases, then measure each model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from itertools import groupby

from backend.errors import ToolError
from harness.devices import Device
from harness.measuring.subject import Measurement
from harness.request.options import Options
from harness.session.session import Session, open_session
from harness.session.shared_runner import computes_in_half
from harness.subjects.cases import Case, CaseGroup, CaseSubject
from harness.support.clock import Clock
from harness.support.progress import Line
from harness.workflows.run.ceilings import add_ceilings, add_registers
from harness.workflows.run.later_passes import LaterPasses
from harness.workflows.run.lineup import Lineup


class DeviceRun:
    def __init__(self, device: Device, background: Sequence[Future]) -> None:
        """The host's `background` work may overlap the set-up, but nothing that is timed."""
        self.device, self._background = device, background
        self.groups: list[CaseGroup] = []
        self.problems: list[str] = []  # failures that belong to no one result

    def execute(
        self, lineups: Sequence[Lineup], options: Options, line: Line, clock: Clock
    ) -> None:
        """Raises only if the work cannot start. Later failures are recorded in the groups."""
        with open_session(self.device, options, line, clock) as session:
            try:
                for precision in ("mediump", "highp"):
                    session.in_half[precision] = computes_in_half(session.runner.get(), precision)
            except ToolError as error:  # the models may run all the same
                self.problems.append(f"The precision probe failed on {self.device.name}. {error}")
            # All are built now, so that the host is quiet while anything is timed.
            self.groups = [lineup.build(session) for lineup in lineups]
            wait(self._background)
            for model, shapes in groupby(self.groups, lambda group: group.columns["model"]):
                self._measure(session, model, list(shapes))
            # Last, since it heats the GPU and costs loads.
            cases = [case for group in self.groups for case in group.cases]
            _explain("the GPU's ceilings", add_ceilings, session, cases)

    def _measure(self, session: Session, model: str, shapes: list[CaseGroup]) -> None:
        """A model's shapes take turns too: that is fair to them, and they share its weights."""
        line, minutes = session.line.about(model), session.options.sustained_minutes
        cases = [case for group in shapes for case in group.cases]
        subjects: list[CaseSubject] = []
        for case in cases:
            if case.subject:
                case.index = len(subjects)
                subjects.append(case.subject)
        line.event(f"measuring {len(subjects)} variant{'' if len(subjects) == 1 else 's'}")
        scheduler = session.scheduler(subjects, line)
        for group in shapes:
            group.measurement = scheduler.measurement
        where = f"{model} on {self.device.name}"
        later = LaterPasses(cases, scheduler.measurement, session.clock, line)
        try:
            if minutes:
                scheduler.sustain(minutes * 60)
            else:
                scheduler.interleave()
                self.problems += _cut_short(cases, scheduler.measurement, where)
                if session.gpu.timestamp_bits:
                    errors = later.time_layers(session.budget.layer_pass_s)
                    self.problems += [f"The layers of {where} were not timed. {e}" for e in errors]
            errors = later.check_layers()
            self.problems += [f"The layers of {where} were not checked. {e}" for e in errors]
            errors = later.score_dataset()
            self.problems += [f"The dataset was not scored for {where}. {e}" for e in errors]
            _explain("register counts", add_registers, session, cases)
        finally:
            for subject in subjects:
                subject.release()


def _cut_short(cases: Sequence[Case], measurement: Measurement, where: str) -> list[str]:
    labels: dict[str, list[str]] = {}  # by error, since one often stops them all
    for case in cases:
        if case.index in measurement.cut_short:
            labels.setdefault(str(measurement.errors[case.index]), []).append(case.label)
    return [
        f"Measuring {where} stopped early for {', '.join(names)}; the rounds so far count. {error}"
        for error, names in labels.items()
    ]


def _explain(
    what: str, add: Callable[[Session, list[Case]], None], session: Session, cases: list[Case]
) -> None:
    """These only explain the results, which stand without them."""
    session.clock.check()
    session.line.status(f"finding {what}")
    try:
        add(session, cases)
    except ToolError as error:
        session.line.event(f"the report will lack {what}: {error}")
