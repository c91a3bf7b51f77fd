"""Invented nights, stored as `bench nightly` stores them."""

from datetime import UTC, datetime, timedelta

import numpy as np

from reports import store
from reports.store import schema

FIRST = datetime(2026, 3, 1, 2, tzinfo=UTC)
USUAL = {
    "model": "net",
    "device": "Pixel 10",
    "serial": "58XYZ0001",
    "precision": "highp",
    "status": "ok",
    "suite": "nightly",
    "median_ms": 10.0,
}


def noisy(*stretches, seed=0):
    """noisy((20, 10), (5, 12)) is 20 nights near 10 and then 5 near 12."""
    levels = np.concatenate([np.full(nights, float(level)) for nights, level in stretches])
    return list(levels * np.random.default_rng(seed).lognormal(0, 0.01, len(levels)))


def save_nights(root, *series, start=0, layers=None):
    """Each series is a dict of columns. A list has a value a night, and a shorter one ends it.

    `layers` are the first series' (name, flops, ms), for each night.
    """
    lengths = [
        min((len(v) for v in one.values() if isinstance(v, list)), default=1) for one in series
    ]
    others = [schema.frame(name) for name in ("samples", "rounds")]
    for night in range(max(lengths)):
        started = FIRST + timedelta(days=start + night)
        run = store.new_run_id(started)
        shared = {**USUAL, "run": run, "started": started, "commit": f"c{start + night}"}
        rows = [
            schema.ResultRow(
                case=case,
                **shared | {k: v[night] if isinstance(v, list) else v for k, v in one.items()},
            )
            for case, one in enumerate(series)
            if night < lengths[case]
        ]
        timed = [
            schema.LayerRow(case=0, layer=n, nodes=[name], kernel="conv", flops=flops, gpu_ms=ms)
            for n, (name, flops, ms) in enumerate(layers[night] if layers else ())
        ]
        store.save_run(
            root,
            store.Run(run, schema.frame("results", rows), *others, schema.frame("layers", timed)),
        )


def states(found):
    return {one["model"]: one["state"] for one in found["series"]}
