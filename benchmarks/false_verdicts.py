"""Counts false verdicts on the host's GPU: a variant against itself, beside a bursty load.

    python benchmarks/false_verdicts.py [MODEL] [--trials 20] [--seconds 4.5] [--quick]

mediump and lowp are the same SPIR-V under two names, so `faster` or `slower` is always false.
"""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import harness
from reports.analysis.comparison import compare_variants
from reports.store import open_run

ALLOWED_SHARE = 0.1
BURST_S, PAUSE_S = 0.3, 0.6  # the means: a burst spoils some turns of a round and spares others


def burst_forever(seed: int) -> None:
    chance = random.Random(seed)
    while True:
        time.sleep(chance.expovariate(1 / PAUSE_S))
        end = time.monotonic() + chance.expovariate(1 / BURST_S)
        while time.monotonic() < end:
            pass


def verdict(model: str, seconds: float | None, quick: bool, results: Path) -> str:
    frame = harness.run(
        model,
        device="host",
        precision="mediump,lowp",
        seconds=seconds,
        quick=quick,
        results=results,
    )
    if frame["shader_hash"].nunique() != 1 or set(frame["status"]) != {"ok"}:
        sys.exit(f"Expected one right variant twice:\n{frame[['status', 'reason', 'shader_hash']]}")
    (comparison,) = compare_variants(open_run(results), "mediump", "lowp")
    print(f"{comparison.rounds} rounds: {comparison.sentence()}", flush=True)
    return comparison.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", default="mobilenet_v3_small")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seconds", type=float, help="as for bench run")
    parser.add_argument("--quick", action="store_true", help="as for bench run")
    parser.add_argument("--loads", type=int, default=os.cpu_count(), help="bursting processes")
    arguments = parser.parse_args()

    for seed in range(arguments.loads):  # daemons, which end with this process
        multiprocessing.Process(target=burst_forever, args=(seed,), daemon=True).start()
    with tempfile.TemporaryDirectory() as results:
        verdicts = Counter(
            verdict(arguments.model, arguments.seconds, arguments.quick, Path(results))
            for _ in range(arguments.trials)
        )
    false = verdicts["faster"] + verdicts["slower"]
    print(f"{false} false verdicts in {arguments.trials}: {dict(verdicts)}")
    sys.exit(false > ALLOWED_SHARE * arguments.trials)


if __name__ == "__main__":
    main()
