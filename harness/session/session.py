"""One device while a command uses it: its GPU, its profile and its runner."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property

from backend.gpu import Gpu
from backend.onnx_import import Model
from backend.recipe import Recipe
from device_profiles import Profile, load_profile
from harness.devices import Device
from harness.measuring.budget import Budget
from harness.measuring.readiness import Readiness
from harness.measuring.scheduler import Scheduler
from harness.measuring.subject import Subject
from harness.request.options import Axes, Options
from harness.request.precise import node_names
from harness.request.variants import expand
from harness.session.shared_runner import SharedRunner
from harness.support.clock import Clock
from harness.support.progress import Line


class Session:
    """Each fact is found when it is first asked for. Most callers want `open_session`."""

    def __init__(
        self, device: Device, options: Options, line: Line, clock: Clock | None = None
    ) -> None:
        self.device, self.options, self.line = device, options, line
        self.clock = clock or Clock()
        self.runner = SharedRunner(device)
        self.loads = self.inferences = 0  # of every trial
        self.in_half: dict[str, bool | None] = {}  # what the precision probes have found

    @cached_property
    def gpu(self) -> Gpu:
        return self.runner.get().probe()

    @cached_property
    def profile(self) -> Profile:
        named = self.options.profile
        return self.device.own_profile(self.gpu) if named is None else load_profile(named)

    @cached_property
    def planned_gpu(self) -> Gpu:
        """What plans are made for: in a rehearsal, the GPU under the profile's limits."""
        named = self.options.profile is not None
        return (named and self.device.rehearse(self.profile, self.gpu)) or self.gpu

    @property
    def rehearsal(self) -> bool:
        return self.planned_gpu is not self.gpu

    @property
    def budget(self) -> Budget:
        return self.options.budget.within(self.profile.processes)

    def facts(self) -> dict[str, str]:
        gpu, names = self.gpu, {"device": self.device.name, "profile": self.profile.name}
        return {**names, "gpu": gpu.name, "driver": gpu.driver}

    def recipes(self, model: Model | None = None, axes: Axes | None = None) -> list[Recipe]:
        """Those that the options, or these axes, ask for."""
        integer = model is not None and model.has_integer_layers
        recipes = expand(axes or self.options.axes, self.profile, self.planned_gpu, integer)
        nodes = node_names(model) if model else frozenset()  # a profile may name several models'
        return [replace(recipe, precise=recipe.precise & nodes) for recipe in recipes]

    def scheduler(
        self, subjects: Sequence[Subject], line: Line, budget: Budget | None = None
    ) -> Scheduler:
        """For timing in turns. With a `budget` of its own, it does not wait for a phone to cool."""
        read, readiness = self.device.read_conditions, None
        if read and budget is None:
            readiness = Readiness(read, self.options.max_wait_s, self.clock, line)
        return Scheduler(subjects, budget or self.budget, self.clock, line, readiness)


@contextmanager
def open_session(
    device: Device, options: Options, line: Line, clock: Clock | None = None
) -> Iterator[Session]:
    session = Session(device, options, line.beside(device.name), clock)
    with device, closing(session.runner):
        session.line.status("looking at the GPU")
        session.line.event(f"{session.gpu.name}, profile {session.profile.name}")
        yield session
