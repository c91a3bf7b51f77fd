"""Everything that one run does on one device: probe, plan, then measure each workload."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from backend.errors import ToolError, UnsupportedError
from backend.plan import Plan
from backend.planner import Target, make_plan, shader_hash
from backend.variant import Variant
from harness.accuracy import DEFAULT_BUDGET
from harness.cases import Case, Group, Setup
from harness.devices import Device, choose_profile, rehearsal_gpu
from harness.findings import OutputCheck
from harness.measuring.clock import Clock
from harness.measuring.conditions import read_conditions
from harness.measuring.readiness import Readiness
from harness.measuring.scheduler import Scheduler
from harness.options import Options
from harness.plan_subject import PlanSubject
from harness.progress import Line
from harness.shared_runner import SharedRunner, computes_in_half
from harness.variants import expand, target_for
from harness.workloads import Workload

MAX_LAYER_PASSES = 20


class DeviceRun:
    def __init__(self, device: Device, options: Options, clock: Clock, line: Line) -> None:
        self.device = device
        self.groups: list[Group] = []
        self.problems: list[str] = []  # failures that belong to no one result
        self._options = options
        self._clock = clock
        self._line = line
        self._runner = SharedRunner(device)

    def execute(self, workloads: Sequence[Workload]) -> None:
        """Raises only if the work cannot start. Later failures are recorded in the groups."""
        with self.device:
            try:
                planned = self._plan(self._set_up(), workloads)
                self.groups = [group for group, _ in planned]
                for group, subjects in planned:
                    self._measure(group, subjects)
            finally:
                self._runner.close()

    def _set_up(self) -> Setup:
        self._line.status("looking at the GPU")
        runner = self._runner.get()
        gpu = runner.probe()
        profile = choose_profile(self.device, gpu, self._options.profile)
        rehearsal = self.device.is_host and self._options.profile is not None
        self._line.event(f"{gpu.name}, profile {profile.name}")
        mediump_honoured = highp_demoted = None
        try:
            mediump_honoured = computes_in_half(runner, "mediump")
            highp_demoted = computes_in_half(runner, "highp")
        except ToolError as error:  # the models may run all the same
            self.problems.append(f"The precision probe failed on {self.device.name}. {error}")
        return Setup(self.device, gpu, profile, rehearsal, mediump_honoured, highp_demoted)

    def _plan(
        self, setup: Setup, workloads: Sequence[Workload]
    ) -> list[tuple[Group, list[PlanSubject]]]:
        """All of it now, so that the host is quiet while anything is timed."""
        gpu = rehearsal_gpu(setup.profile, setup.gpu) if setup.rehearsal else setup.gpu
        target = target_for(setup.profile, gpu)
        variants = expand(self._options.axes, setup.profile, gpu)
        planned = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for workload in workloads:
                self._clock.check()
                self._line.status(f"building {workload.name}")
                plans = pool.map(partial(_try_plan, workload, target), variants)
                group = Group(setup, workload, [Case(variant) for variant in variants])
                planned.append((group, self._subjects(group, list(plans))))
        return planned

    def _subjects(self, group: Group, plans: list[Plan | UnsupportedError]) -> list[PlanSubject]:
        subjects: list[PlanSubject] = []
        for case, plan in zip(group.cases, plans, strict=True):
            if isinstance(plan, UnsupportedError):
                case.error = plan
                continue
            budget = self._options.max_error or DEFAULT_BUDGET
            case.check = OutputCheck(group.workload.reference, case.variant.precision, budget)
            case.subject, case.shader_hash = len(subjects), shader_hash(plan)
            subjects.append(PlanSubject(plan, group.workload.inputs, case.check, self._runner))
        return subjects

    def _measure(self, group: Group, subjects: list[PlanSubject]) -> None:
        options, workload = self._options, group.workload
        swept = len(options.shapes) > 1
        line = self._line.about(f"{workload.name} {workload.shape}" if swept else workload.name)
        line.event(f"measuring {len(subjects)} variant{'' if len(subjects) == 1 else 's'}")
        readiness = None
        if not self.device.is_host:
            read = partial(read_conditions, self.device.shell)
            readiness = Readiness(read, options.max_wait_s, self._clock, line)
        scheduler = Scheduler(subjects, options.budget, self._clock, line, readiness)
        group.measurement = scheduler.measurement
        built = [(case, subjects[case.subject]) for case in group.cases if case.subject is not None]
        try:
            if options.sustained_minutes:
                scheduler.sustain(options.sustained_minutes * 60)
            else:
                scheduler.interleave()
                line.status("timing layers")
                for case, subject in built:
                    self._time_layers(group, case, subject)
        finally:
            for case, subject in built:
                case.startup = subject.startup
                subject.release()

    def _time_layers(self, group: Group, case: Case, subject: PlanSubject) -> None:
        self._clock.check()
        finished = case.subject in group.measurement.finished
        if not (finished and subject.loaded and group.setup.gpu.timestamp_bits):
            return
        last = group.measurement.rounds[-1].turns
        latency_ms = next(np.median(turn.wall_ms) for turn in last if turn.subject == case.subject)
        count = int(self._options.budget.layer_pass_s * 1000 / latency_ms)
        try:
            case.layer_ms = subject.time_layers(min(max(count, 1), MAX_LAYER_PASSES))
            case.layers = subject.plan.layers
        except ToolError as error:
            self.problems.append(
                f"The layers of {group.workload.name} were not timed on {self.device.name}. {error}"
            )


def _try_plan(workload: Workload, target: Target, variant: Variant) -> Plan | UnsupportedError:
    try:
        return make_plan(workload.model, variant, target)
    except UnsupportedError as error:
        return error
