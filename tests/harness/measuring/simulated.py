"""A simulated device for the real scheduler. Its time passes only as work is done or waited."""

import math
from types import SimpleNamespace

import numpy as np

from backend.errors import ToolError
from harness.measuring.budget import Budget
from harness.measuring.readiness import Readiness
from harness.measuring.scheduler import Scheduler
from harness.support.clock import Clock


class SimulatedDevice(Clock):
    """It is also the scheduler's clock and listener. `slowdown(subject, timed)` scales times."""

    def __init__(self, latencies_ms, slowdown=lambda subject, timed: 1.0):
        super().__init__()
        self.seconds = 0.0
        self.process = 0
        self.events = []
        self.log = []  # what happened, in order: "load", "untimed", "timed" or "rest"
        self.slowdown = slowdown
        self.subjects = [SimulatedSubject(self, *pair) for pair in enumerate(latencies_ms)]

    def scheduler(self, budget=None, read=None, patience_s=300):
        readiness = read and Readiness(read, patience_s, self, self)
        return Scheduler(self.subjects, budget or Budget(), self, self, readiness)

    def interleave(self, *arguments, **keywords):
        scheduler = self.scheduler(*arguments, **keywords)
        scheduler.interleave()
        return scheduler.measurement

    def crash(self):
        self.process += 1
        raise ToolError("crashed")

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.log.append("rest")
        self.seconds += seconds

    def status(self, text):
        pass

    def event(self, text):
        self.events.append(text)


class SimulatedSubject:
    resident = True

    def __init__(self, device, index, latency_ms):
        self.device, self.index, self.latency_ms = device, index, latency_ms
        self.process = None
        self.chains = set()

    @property
    def loaded(self):
        return self.process == self.device.process

    def load(self):
        self.device.log.append("load")
        self.process = self.device.process

    def release(self):
        self.device.process += self.loaded

    def sample(self, count, *, seconds=None, chain=1):
        assert self.loaded
        timed = seconds is None
        self.device.log.append("timed" if timed else "untimed")
        self.chains.add(chain)
        wall_ms = self.latency_ms * self.device.slowdown(self.index, timed)
        if not timed:
            count = min(count, math.ceil(seconds * 1000 / wall_ms))
        self.device.seconds += count * chain * wall_ms / 1000
        times = np.full(count, wall_ms / chain**0.5)  # a chain spreads the cost of a submit
        return SimpleNamespace(wall_ms=times, gpu_ms=times / 2)
