"""How soon the nightly check reports a change, and how often it cries wolf.

    python -m benchmarks.detection [--series N] [--otava]

Seeded series are replayed night by night. They have 2% noise, and 2% of values are 8 to 50% too
slow. --otava adds Apache Otava at its defaults (pip install --no-deps apache-otava).
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from reports.history.detection import find_shifts, is_surprise, standing_rises
from reports.history.thresholds import LATENCY, Thresholds

RULE = LATENCY.rule(Thresholds())
ATTEMPTS = 3
QUIET_NIGHTS = 100
# Takes [night, attempt] values and the first night that matters. Says if each night from it fails.
Replay = Callable[[np.ndarray, int], Iterator[bool]]


def measured(rng: np.random.Generator, truth: np.ndarray, nightly_share: float = 0) -> np.ndarray:
    """`nightly_share` of the variance is the night's own, which measuring again does not remove."""
    shape = (len(truth), ATTEMPTS)
    noise = np.sqrt(nightly_share) * rng.normal(size=(len(truth), 1))
    noise = 0.02 * (noise + np.sqrt(1 - nightly_share) * rng.normal(size=shape))
    outliers = np.where(rng.random(shape) < 0.02, rng.uniform(1.08, 1.5, shape), 1)
    return truth[:, None] * np.exp(noise) * outliers


def once(values: np.ndarray, start: int) -> Iterator[bool]:
    """One value a night, as in imported history."""
    for night in range(start + 1, len(values) + 1):
        shifts = find_shifts(values[:night, 0], np.zeros(night, bool), RULE)
        yield bool(standing_rises(shifts, RULE))


def with_remeasuring(values: np.ndarray, start: int) -> Iterator[bool]:
    """As `bench nightly` does."""
    seen, confirmed = values[:, 0].copy(), np.zeros(len(values), bool)
    for night in range(1, len(values) + 1):
        shifts = find_shifts(seen[:night], confirmed[:night], RULE)
        since = shifts[-1].first if shifts else 0
        unconfirmed = standing_rises(shifts, RULE) and not confirmed[since:].any()
        if unconfirmed or is_surprise(seen[:night], since, RULE):
            seen[night - 1], confirmed[night - 1] = np.median(values[night - 1]), True
            shifts = find_shifts(seen[:night], confirmed[:night], RULE)
        if night > start:
            yield bool(standing_rises(shifts, RULE))


def otava(values: np.ndarray, start: int) -> Iterator[bool]:
    from otava.analysis import compute_change_points

    for night in range(start + 1, len(values) + 1):
        found = compute_change_points(list(values[:night, 0]))[0] if night > 3 else []
        yield bool(found) and found[-1].stats.mean_2 > found[-1].stats.mean_1


def figures(
    replay: Replay, series: int, history: int, nightly_share: float = 0, seed: int = 0
) -> dict[str, float]:
    """Each kind has a seed of its own, so that a shorter run sees the first of the same series."""

    def nights(kind: int, truth: np.ndarray, start: int, count: int) -> Iterator[Iterator[bool]]:
        rng = np.random.default_rng(1000 * seed + kind)
        return (replay(measured(rng, truth, nightly_share), start) for _ in range(count))

    flat = np.ones(history)
    step = nights(101, np.append(flat, [1.05] * 4), history, series)
    drift = nights(102, np.append(flat, 1.003 ** np.arange(1, 31)), history, series // 4)
    quiet = nights(103, np.ones(QUIET_NIGHTS), 0, series // 4)
    # A night that fails after one that passed is a new alarm, even if it is for the same nights.
    alarms = [sum(now > before for before, now in pairwise([False, *one])) for one in quiet]
    return {
        "step": float(np.mean([any(one) for one in step])),
        "drift": float(np.mean([any(one) for one in drift])),
        "alarms": 500 * float(np.mean(alarms)) / QUIET_NIGHTS,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--series", type=int, default=1000, help="with a step; a quarter for the rest"
    )
    parser.add_argument("--history", type=int, default=30, help="quiet nights before a change")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--otava", action="store_true")
    given = parser.parse_args()
    methods: list[tuple[str, Replay, float]] = [
        ("suspects measured again", with_remeasuring, 0),
        ("the same, half the variance the night's own", with_remeasuring, 0.5),
        ("one value a night", once, 0),
    ]
    if given.otava:
        methods.append(("Apache Otava, one value a night", otava, 0))
    print(f"{'':45}5% step in 4  drift in 30  false alarms in 500 nights")
    for name, replay, share in methods:
        found = figures(replay, given.series, given.history, share, given.seed)
        line = f"{name:45}{found['step']:12.1%}{found['drift']:13.1%}{found['alarms']:14.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
