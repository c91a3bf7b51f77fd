"""The time and memory that `bench history` takes on a large store.

    python -m benchmarks.history_cost FOLDER [--phones 10] [--nights 365]

It fills FOLDER, unless that exists, with invented nights: 20 models in 3 variants on each phone,
with a control, new drivers and shaders now and then, and a step in one series of ten.
"""

import argparse
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from reports import store
from reports.store import schema


def fill(root: Path, phones: int, nights: int) -> None:
    rng = np.random.default_rng(0)
    keys = product(range(phones), range(20), ("fp32", "highp", "mediump"))
    rows = pd.DataFrame(
        {"device": f"Phone {p}", "serial": f"S{p}", "model": f"model_{m}", "precision": precision}
        for p, m, precision in keys
    )
    count = len(rows)
    level = rng.uniform(2, 50, count)
    steps = np.where(rng.random(count) < 0.1, rng.integers(nights, size=count), nights)
    others = [schema.frame(name) for name in ("samples", "rounds", "layers")]
    for night in range(nights):
        started = datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)
        times = level * np.where(night >= steps, 1.1, 1) * rng.lognormal(0, 0.02, count)
        run_id = store.new_run_id(started)
        results = rows.assign(
            case=range(count),
            run=run_id,
            started=started,
            suite="nightly",
            status="ok",
            commit=rng.bytes(20).hex(),
            driver=f"25.{night // 90}",
            os_build=f"vendor/phone/phone:16/BUILD.{night // 30}/1:user/release-keys",
            shader_hash=f"{night // 14:02}" * 32,
            model_hash="ab" * 32,
            median_ms=times,
            low_ms=times * 0.99,
            high_ms=times * 1.01,
            control="0123456789abcdef",
            control_ms=level * rng.lognormal(0, 0.02, count),
            max_rel_error=level * 1e-4,
            memory_bytes=(level * 2**20).astype(int),
        )
        store.save_run(root, store.Run(run_id, results, *others))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--phones", type=int, default=10)
    parser.add_argument("--nights", type=int, default=365)
    given = parser.parse_args()
    if not given.folder.exists():
        fill(given.folder, given.phones, given.nights)
    start = time.monotonic()
    command = [sys.executable, "-m", "harness", "history", "--results", str(given.folder)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"exit {os.waitstatus_to_exitcode(status)}, {time.monotonic() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    main()
