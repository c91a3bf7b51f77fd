"""Everything that one run does on one device: probe, build the cases, then measure each model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from itertools import groupby

from backend.errors import ToolError
from harness.devices import Device, choose_profile, rehearsal_gpu
from harness.measuring.clock import Clock
from harness.measuring.conditions import read_conditions
from harness.measuring.readiness import Readiness
from harness.measuring.scheduler import Scheduler
from harness.measuring.subject import Measurement
from harness.request.options import Options
from harness.session.shared_runner import SharedRunner, computes_in_half
from harness.subjects.cases import Case, CaseSubject, Group, Setup
from harness.support.progress import Line
from harness.workflows.run.ceilings import add_ceilings, add_registers
from harness.workflows.run.jobs import Job
from harness.workflows.run.later_passes import LaterPasses


def set_up(device: Device, runner: SharedRunner, options: Options, line: Line) -> Setup:
    line.status("looking at the GPU")
    gpu = runner.get().probe()
    profile = choose_profile(device, gpu, options.profile)
    rehearsal = device.is_host and options.profile is not None
    target = rehearsal_gpu(profile, gpu) if rehearsal else gpu
    line.event(f"{gpu.name}, profile {profile.name}")
    options = replace(options, budget=options.budget.within(profile.processes))
    return Setup(device, gpu, profile, target, runner, options, rehearsal)


def readiness_for(device: Device, options: Options, clock: Clock, line: Line) -> Readiness | None:
    if device.is_host:
        return None
    return Readiness(partial(read_conditions, device.shell), options.max_wait_s, clock, line)


def _cut_short(cases: Sequence[Case], measurement: Measurement, where: str) -> list[str]:
    labels: dict[str, list[str]] = {}  # by error, since one often stops them all
    for case in cases:
        if case.index in measurement.cut_short:
            labels.setdefault(str(measurement.errors[case.index]), []).append(case.label)
    return [
        f"Measuring {where} stopped early for {', '.join(names)}; the rounds so far count. {error}"
        for error, names in labels.items()
    ]


class DeviceRun:
    def __init__(
        self, device: Device, options: Options, clock: Clock, line: Line, chores: Sequence[Future]
    ) -> None:
        """`chores` run on the host while the device is set up. Nothing is timed until they end."""
        self.device = device
        self.groups: list[Group] = []
        self.problems: list[str] = []  # failures that belong to no one result
        self._options = options
        self._clock = clock
        self._line = line
        self._chores = chores
        self._runner = SharedRunner(device)

    def execute(self, jobs: Sequence[Job]) -> None:
        """Raises only if the work cannot start. Later failures are recorded in the groups."""
        with self.device:
            try:
                setup = self._set_up()
                # All are built now, so that the host is quiet while anything is timed.
                self.groups = [self._build(setup, job) for job in jobs]
                wait(self._chores)
                for model, shapes in groupby(self.groups, lambda group: group.columns["model"]):
                    self._measure(model, list(shapes))
                # Last, since it heats the GPU and costs loads.
                cases = [case for group in self.groups for case in group.cases]
                self._explain("the GPU's ceilings", add_ceilings, setup, cases)
            finally:
                self._runner.close()

    def _set_up(self) -> Setup:
        setup = set_up(self.device, self._runner, self._options, self._line)
        runner = self._runner.get()
        try:
            setup = replace(setup, mediump_honoured=computes_in_half(runner, "mediump"))
            setup = replace(setup, highp_demoted=computes_in_half(runner, "highp"))
        except ToolError as error:  # the models may run all the same
            self.problems.append(f"The precision probe failed on {self.device.name}. {error}")
        return setup

    def _build(self, setup: Setup, job: Job) -> Group:
        self._clock.check()
        self._line.status(f"building {job.columns['model']}")
        return Group(setup, job.columns, [case for enter in job.entrants for case in enter(setup)])

    def _measure(self, model: str, shapes: list[Group]) -> None:
        """A model's shapes take turns too: that is fair to them, and they share its weights."""
        options, line = shapes[0].setup.options, self._line.about(model)
        cases = [case for group in shapes for case in group.cases]
        subjects: list[CaseSubject] = []
        for case in cases:
            if case.subject:
                case.index = len(subjects)
                subjects.append(case.subject)
        line.event(f"measuring {len(subjects)} variant{'' if len(subjects) == 1 else 's'}")
        readiness = readiness_for(self.device, options, self._clock, line)
        scheduler = Scheduler(subjects, options.budget, self._clock, line, readiness)
        for group in shapes:
            group.measurement = scheduler.measurement
        where = f"{model} on {self.device.name}"
        later = LaterPasses(cases, scheduler.measurement, self._clock, line)
        try:
            if options.sustained_minutes:
                scheduler.sustain(options.sustained_minutes * 60)
            else:
                scheduler.interleave()
                self.problems += _cut_short(cases, scheduler.measurement, where)
                if shapes[0].setup.gpu.timestamp_bits:
                    errors = later.time_layers(options.budget.layer_pass_s)
                    self.problems += [f"The layers of {where} were not timed. {e}" for e in errors]
            errors = later.check_layers()
            self.problems += [f"The layers of {where} were not checked. {e}" for e in errors]
            errors = later.score_dataset()
            self.problems += [f"The dataset was not scored for {where}. {e}" for e in errors]
            self._explain("register counts", add_registers, shapes[0].setup, cases)
        finally:
            for subject in subjects:
                subject.release()

    def _explain(
        self, what: str, add: Callable[[Setup, list[Case]], None], setup: Setup, cases: list[Case]
    ) -> None:
        """These only explain the results, which stand without them."""
        self._clock.check()
        self._line.status(f"finding {what}")
        try:
            add(setup, cases)
        except ToolError as error:
            self._line.event(f"the report will lack {what}: {error}")
