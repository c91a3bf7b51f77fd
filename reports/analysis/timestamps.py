"""GPU times that cannot be true, as from a driver that misstates the period of its clock."""

import math
from dataclasses import replace

import pandas as pd

from reports.store import Run

# An inference's GPU time lies within its wall time, but for the drift of two clocks.
MOST_OF_WALL = 1.25
# A chain's is taken at another moment than the wall time, when the device may be busier.
MOST_OF_WALL_IN_CHAINS = 3.0
BY_TIMESTAMPS = ("gpu_ms", "peak_gflops", "peak_gb_s", "dispatch_us")


def overstated(samples: pd.DataFrame) -> dict[int, float]:
    """For each case whose GPU time is far above its wall time: how many times that it is."""
    medians = samples.groupby("case")[["gpu_ms", "wall_ms", "chain"]].median()
    ratios = medians["gpu_ms"] / medians["wall_ms"]
    limits = (medians["chain"] > 1).map({False: MOST_OF_WALL, True: MOST_OF_WALL_IN_CHAINS})
    return dict(ratios[ratios > limits].items())


def believable(run: Run) -> Run:
    """The run, with impossible GPU and layer times made unknown. Its samples are unchanged."""
    cases = list(overstated(run.samples))
    if not cases:
        return run
    results, layers = run.results.copy(), run.layers.copy()
    results.loc[results["case"].isin(cases), list(BY_TIMESTAMPS)] = math.nan
    layers.loc[layers["case"].isin(cases), "gpu_ms"] = math.nan
    return replace(run, results=results, layers=layers)
