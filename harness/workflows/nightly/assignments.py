"""Which model runs on which device, and running them: phones in parallel, one job on each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.support.clock import Clock
from harness.support.parallel import in_parallel
from harness.workflows.nightly.job import Station
from harness.workflows.nightly.labs import StationsByName
from harness.workflows.nightly.suite import Suite, SuiteEntry, digest


@dataclass(frozen=True)
class Assignment:
    entry: SuiteEntry
    station: Station
    job: str  # see job_name
    attempt: int = 0

    @property
    def name(self) -> str:
        return f"{digest(self.entry.name, self.station.name, self.station.serial)}-{self.attempt}"

    @property
    def profile(self) -> str | None:
        return self.entry.options.profile or self.station.profile

    @property
    def control_prefix(self) -> str:
        profile = self.profile and Path(self.profile).name
        return digest(self.entry.name, self.station.name, self.station.serial, profile)


def job_name(entry: SuiteEntry, choice: str) -> str:
    """The same for as long as the suite asks for the same series, wherever it is checked out."""
    return digest(entry.asked, choice.replace("\\", "/").rpartition("/")[2])


def assign(suite: Suite, found: StationsByName) -> list[Assignment]:
    """A phone that the suite names in two ways still runs each model once."""
    reached = {choice: [] if isinstance(one, str) else one for choice, one in found.items()}
    serials = Counter({s.identity: s.serial for some in reached.values() for s in some}.values())
    assigned: dict[str, Assignment] = {}
    for entry in suite.entries:
        for choice in entry.devices:
            for station in reached[choice]:
                if serials[station.serial] > 1:  # emulators share one
                    station = replace(station, serial=f"{station.serial} {station.address}")
                assignment = Assignment(entry, station, job_name(entry, choice))
                assigned.setdefault(assignment.name, assignment)
    return list(assigned.values())


def carry_out(
    assignments: Sequence[Assignment], work: Callable[[Assignment], None], clock: Clock
) -> None:
    queues = defaultdict(list)
    for assignment in assignments:
        queues[assignment.station.identity].append(assignment)

    def serve(queue: list[Assignment]) -> None:
        for assignment in queue:
            clock.check()
            work(assignment)

    in_parallel([partial(serve, queue) for queue in queues.values()], clock)
