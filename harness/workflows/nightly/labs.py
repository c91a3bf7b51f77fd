"""Where jobs run: on this machine, or on the workers of a Dask cluster."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from backend.errors import InputError, ToolError
from harness.support.clock import Clock
from harness.support.progress import Line
from harness.workflows.nightly.job import Job, JobResult, Station, find_stations, run_job

StationsByName = dict[str, list[Station] | str]
CONNECT_S = 20
FIND_S = 300  # for a worker to list its phones, after whatever it is busy with
POLL_S = 0.5
_DEVICE_LOCKS: dict[str | None, threading.Lock] = {}  # on a worker, by device


def _run_alone(job: Job) -> JobResult:
    """Waits for any job that an interrupted night left on the device, as Dask cannot stop one."""
    with _DEVICE_LOCKS.setdefault(job.options.device, threading.Lock()):
        return run_job(job)


class LocalLab:
    """The devices of this machine."""

    def find(self, choices: Sequence[str]) -> StationsByName:
        return find_stations(choices)

    def run(self, station: Station, job: Job, clock: Clock, line: Line) -> JobResult:
        return run_job(job, clock, line)

    def close(self) -> None:
        return None


class DaskLab(LocalLab):
    """Each job is tied to the worker beside its phone. TLS is set in Dask's own configuration."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise ToolError("--scheduler needs Dask: pip install 'vkbench[lab]'") from error
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"--scheduler {address}: {error}") from error
        except (OSError, RuntimeError) as error:
            raise ToolError(f"Cannot reach the Dask scheduler at {address}: {error}") from error

    def find(self, choices: Sequence[str]) -> StationsByName:
        workers = sorted(self._client.nthreads())
        if not workers:
            raise ToolError(
                "The Dask scheduler has no workers. Start one beside each host's phones."
            )
        asked = {worker: self._submit(worker, find_stations, list(choices)) for worker in workers}
        seen: dict[str, dict[str, list[Station]]] = {choice: {} for choice in choices}
        reasons: dict[str, list[str]] = {choice: [] for choice in choices}
        for worker, future in asked.items():
            try:
                found = self._await(worker, future, Clock(), time.monotonic() + FIND_S)
            except ToolError as error:
                found = dict.fromkeys(choices, str(error))
            for choice, stations in found.items():
                if isinstance(stations, str):
                    reasons[choice].append(f"{worker}: {stations}")
                    continue
                for station in stations:
                    placed = replace(
                        station, worker=worker, serial=station.serial or station.identity
                    )
                    seen[choice].setdefault(station.identity, []).append(placed)
        # Workers that share an adb server see the same phones. Each phone goes to just one.
        homes: dict[str, Station] = {}
        for ways in seen.values():
            for identity, stations in ways.items():
                load = Counter(station.worker for station in homes.values())
                homes.setdefault(identity, min(stations, key=lambda one: load[one.worker]))
        return {
            choice: [homes[identity] for identity in ways] or "\n".join(reasons[choice])
            for choice, ways in seen.items()
        }

    def run(self, station: Station, job: Job, clock: Clock, line: Line) -> JobResult:
        try:
            return self._await(station.worker, self._submit(station.worker, _run_alone, job), clock)
        except ToolError as error:
            return JobResult(None, [str(error)])

    def close(self) -> None:
        self._client.close()

    def _submit(self, worker: str, function: Any, argument: Any) -> Any:
        return self._client.submit(function, argument, workers=[worker], pure=False)

    def _await(self, worker: str, future: Any, clock: Clock, deadline: float = float("inf")) -> Any:
        """Dask would wait for ever for a lost worker to come back."""
        try:
            while not future.done():
                if worker not in self._client.nthreads() or time.monotonic() > deadline:
                    raise ToolError(f"The Dask worker {worker} has gone, or does not answer.")
                clock.sleep(POLL_S)
            return future.result(timeout=FIND_S)
        except ToolError:
            raise
        except Exception as error:
            clock.check()
            raise ToolError(f"The Dask worker {worker} failed: {error!r}") from error
        finally:
            future.release()
