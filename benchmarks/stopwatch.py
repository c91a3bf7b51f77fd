"""The wall time and peak memory of a command, and the part of that time which is the harness's.

python -m benchmarks.stopwatch ARGUMENTS is `bench ARGUMENTS`, and then tells its device time.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAMPLE_S = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # of the process and its children together, a runner on the host included
    largest_megabytes: float  # of any one of them
    output: str

    @property
    def overhead_s(self) -> float:
        """For a command that ran through this module."""
        return self.seconds - float(re.findall(r"^device seconds (\S+)$", self.output, re.M)[-1])


def measure(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], sampled: bool = True
) -> Cost:
    """Unless `sampled`, which slows it a little, the memory is only its largest process's."""
    import psutil

    totals, ended = [0], threading.Event()

    def watch(process: psutil.Process) -> None:
        while sampled and not ended.wait(SAMPLE_S):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                # One that has forked and not yet started its program only seems to be as large.
                sizes = {member.memory_info().rss for member in family}
                totals.append(sum(sizes))

    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode not in (0, 1) or "Traceback" in output:  # 1 is a finding
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    largest = usage.ru_maxrss * 1024
    return Cost(seconds, max(largest, *totals) / 1e6, largest / 1e6, output)


def main() -> None:
    from harness import cli  # isort: skip
    from backend.runner.client import Runner

    waits: list[float] = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            try:
                return method(*arguments)
            finally:
                waits.append(time.perf_counter() - start)

        return call

    for name in ("request", "close"):
        setattr(Runner, name, timed(getattr(Runner, name)))
    try:
        cli.main()
    finally:
        print("device seconds", sum(waits), file=sys.stderr)


if __name__ == "__main__":
    main()
