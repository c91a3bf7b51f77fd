"""What the check of every layer adds to a default run, with an empty cache and a full one.

python -m benchmarks.check_cost [MODEL...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import harness
from harness.subjects.plan_subject import PlanSubject


def timed_run(results: Path) -> tuple[float, float]:
    """Seconds in all, and in the check. Two runs differ by more than that in their rounds."""
    spent, check = [], PlanSubject.check_layers

    def timed_check(subject: PlanSubject) -> None:
        start = time.perf_counter()
        check(subject)
        spent.append(time.perf_counter() - start)

    start = time.perf_counter()
    with mock.patch.object(PlanSubject, "check_layers", timed_check):
        harness.run(sys.argv[1:], device="host", results=results)
    return time.perf_counter() - start, sum(spent)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VKBENCH_CACHE"] = str(Path(folder, "cache"))
        for state in "cold", "warm":
            total, check = timed_run(Path(folder, "results"))
            print(f"{state}: {total:.1f} s, of which {check:.2f} s: +{check / (total - check):.1%}")


if __name__ == "__main__":
    main()
