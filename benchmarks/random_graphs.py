"""Looks for false alarms: healthy kernels on random graphs must never be called wrong.

    python -m benchmarks.random_graphs [--first 0] [--count 2000] [--keep FOLDER] [--quantized]

Each graph runs on the host's GPU in real half arithmetic (f16 or emulated mediump), and in fp32
or highp. Its outputs and its layers are judged. It exits 1 if any is wrong, and --keep saves those.
With --quantized the graphs are quantized ones, and run in int8 too.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import typer

from tests.harness.accuracy.random_trial import graph_for, host_session, verdicts


def main(
    first: int = 0, count: int = 2000, keep: Path | None = None, quantized: bool = False
) -> None:
    tally: Counter[tuple[str, str]] = Counter()
    with host_session() as session:
        for seed in range(first, first + count):
            for verdict in verdicts(session, seed, quantized):
                precision, status = verdict.variant.precision, verdict.status
                tally[precision, status] += 1
                print(
                    seed,
                    precision,
                    status,
                    f"{verdict.bound_ratio:.2f}",
                    verdict.reason,
                    flush=True,
                )
                if keep and status == "wrong":
                    _save(seed, quantized, keep)
    for (precision, status), results in sorted(tally.items()):
        print(f"{precision:8} {status:10} {results}")
    raise typer.Exit(any(status == "wrong" for _, status in tally))


def _save(seed: int, quantized: bool, folder: Path) -> None:
    proto, inputs = graph_for(seed, quantized)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, folder / f"seed{seed}.onnx")
    np.savez(folder / f"seed{seed}.npz", **inputs)


if __name__ == "__main__":
    typer.run(main)
