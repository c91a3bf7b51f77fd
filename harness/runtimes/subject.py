"""An outside program as something that the scheduler can drive. Each turn is one launch of it."""

import math
import shlex
from contextlib import suppress

import numpy as np

from backend.errors import ToolError
from backend.runner.replies import TimedRuns
from harness.runtimes import reading
from harness.runtimes.program import OutsideProgram
from harness.runtimes.reading import UnusableError
from harness.session.output_check import Columns, OutputCheck
from harness.session.session import Session
from harness.subjects.cases import Case
from harness.support.files import file_hash
from reports.store.schema import AXES

MAX_WARMUP = 1000  # inferences in a launch, of which a program may print every one


def runtime_cases(program: OutsideProgram, session: Session) -> list[Case]:
    name = program.runtime.name
    columns = {
        **dict.fromkeys(AXES, "n/a"),
        "workgroup": 0,
        "runtime": name,
        "runtime_hash": file_hash(program.binary),
        "runtime_files_hash": program.files_hash(),
    }
    return [Case(name, columns, ProgramSubject(program, session))]


class ProgramSubject:
    resident = False

    def __init__(self, program: OutsideProgram, session: Session) -> None:
        self.check: OutputCheck | None = None
        self._program = program
        self._runtime = runtime = program.runtime
        self._device = session.device
        self._warmup_s = session.budget.min_warmup_s
        self._folder = ""
        self._latency_ms = math.inf
        self._summarizes = False  # it prints one figure for many inferences
        self._on_cpu: dict[str, None] = {}  # the signs seen, in order
        if program.workload and not program.unchecked:
            budget = session.options.max_error
            self.check = OutputCheck(program.workload.reference, runtime.precision, budget)

    @property
    def loaded(self) -> bool:
        return bool(self._folder)

    def load(self) -> None:
        try:
            reading.check_processor(self._program.binary, self._device.processor)
        except UnusableError as error:
            raise ToolError(f"{self._program.binary} {error}.") from None
        self._folder = self._device.make_folder(self._program.files)
        if math.isinf(self._latency_ms):
            signs = [sign for sign in self._runtime.cpu_signs if sign.where == "model"]
            content = self._program.model.read_bytes().decode("latin-1") if signs else ""
            self._on_cpu |= dict.fromkeys(reading.meanings(signs, "model", content))
            self.sample(1)

    def sample(self, count: int, *, seconds: float | None = None, chain: int = 1) -> TimedRuns:
        if seconds is not None:
            count = min(count, max(int(seconds * 1000 / self._latency_ms), 1))
        # The GPU idled while the program loaded its model, so each launch warms up again.
        warmup = min(max(int(self._warmup_s * 1000 / self._latency_ms), 1), MAX_WARMUP)
        command = f"cd {shlex.quote(self._folder)} && {self._program.command(count, warmup)}"
        ended = self._device.execute(command, self._runtime.timeout_s)
        log = ended.output.decode(errors="replace")
        try:
            reading.check_ending(self._runtime, ended, log)
            wall_ms = self._timed(reading.times_ms(self._runtime, log), count, warmup)
            self._look_for_cpu(log)
            self._judge()
        except UnusableError as error:
            raise ToolError(f"{self._runtime.name} {error}. {reading.log_end(log)}") from None
        self._latency_ms = float(np.median(wall_ms))
        return TimedRuns(wall_ms, np.full(len(wall_ms), np.nan), [])

    def release(self) -> None:
        folder, self._folder = self._folder, ""
        if folder:
            with suppress(ToolError):  # a phone that has gone is swept when it is next used
                self._device.remove_folder(folder)

    def columns(self) -> Columns:
        covers = self._runtime.time_covers.rstrip(".")
        if self._on_cpu:
            covers += f", with work on the CPU ({'; '.join(self._on_cpu)})"
        columns: Columns = {"time_covers": covers}
        if self._summarizes:
            columns["p90_ms"] = None  # a percentile of means would hide the slow inferences
        if self._program.unchecked:
            columns["reason"] = f"accuracy is not checked, since {self._program.unchecked}"
        return columns

    def _timed(self, times: np.ndarray, count: int, warmup: int) -> np.ndarray:
        """The times of single inferences, without the warm-up."""
        if self._runtime.time_is_total:
            times = times[-1:] / (count + warmup if self._program.takes("all_runs") else count)
        if count > 1 and len(times) == 1:
            self._summarizes = True
        return times[-count:] if self._program.takes("runs", "all_runs") else times

    def _look_for_cpu(self, log: str) -> None:
        self._on_cpu |= dict.fromkeys(reading.meanings(self._runtime.cpu_signs, "log", log))
        if self._on_cpu and not self._runtime.allow_cpu:
            raise UnusableError(
                f"fell back to the CPU: {next(iter(self._on_cpu))}. "
                "To measure it all the same, set allow_cpu = true"
            )

    def _judge(self) -> None:
        if not (self.check and self._program.workload):
            return
        outputs = {}
        ports = self._program.workload.model.outputs
        for name, port in zip(self._program.output_files, ports, strict=True):
            command = shlex.join(["cat", f"{self._folder}/{name}"])
            fetched = self._device.execute(command, self._runtime.timeout_s)
            if fetched.status != 0:
                raise UnusableError(f"did not write {name} (`outputs`)")
            outputs[port.name] = reading.output_array(name, fetched.output, port)
        self.check.see(outputs)
