"""How often the real scheduler and statistics are right, on a simulated phone.

`pytest -s` prints the figures, beside those of timing one variant after the other.
"""

import itertools

import numpy as np
import pytest
from scipy.stats import ttest_ind

from harness.measuring.budget import Budget
from reports.analysis.statistics import paired_ratio
from tests.harness.measuring.simulated import SimulatedDevice

TRIALS = 1000
LATENCY_MS = 20.0
ROUND_NOISE = 0.025
DRIFT = 0.10  # over the timed work of a whole run
SECOND_PLACE = 0.05
OUTLIER_SHARE = 0.02  # of turns, which then take 1.3 to 3 times as long
RUN_S = 2 * Budget().seconds


def noise(random, size=None):
    outlier = np.where(random.random(size) < OUTLIER_SHARE, random.uniform(1.3, 3, size), 1)
    return outlier * random.lognormal(0, ROUND_NOISE, size)


def interleaved(random, truth):
    turns, noises = itertools.count(), iter(noise(random, 1000))

    def slowdown(subject, timed):
        second = timed and next(turns) % 2
        return (1 + DRIFT * device.seconds / RUN_S) * (1 + SECOND_PLACE * second) * next(noises)

    device = SimulatedDevice([LATENCY_MS, LATENCY_MS * truth], slowdown)
    rounds = device.interleave().rounds
    by_subject = [sorted(taken.turns, key=lambda turn: turn.subject) for taken in rounds]
    a, b = np.array([[turn.wall_ms[0] for turn in turns] for turns in by_subject]).T
    a_place = np.array([taken.turns[0].subject for taken in rounds])
    return paired_ratio(a, b, a_place, 1 - a_place, [t.process for t in rounds]), len(rounds)


def one_after_the_other(random, truth, rounds=48):
    """The shares called different, and covering the truth, by Welch's test on the same phone."""
    drift = 1 + DRIFT * np.linspace(0, 1, 2 * rounds)
    logs = np.log(drift * noise(random, (TRIALS, 2 * rounds)))
    a, b = logs[:, :rounds], logs[:, rounds:] + np.log(truth * (1 + SECOND_PLACE))
    low, high = np.exp(ttest_ind(b, a, axis=1, equal_var=False).confidence_interval())
    return np.mean((low > 1) | (high < 1)), np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("truth", [1.0, 1.03])
def test_verdicts_hold_under_noise_drift_order_and_outliers(truth):
    random = np.random.default_rng(4)
    ratios, rounds = zip(*(interleaved(random, truth) for _ in range(TRIALS)), strict=True)
    different = np.mean([ratio.verdict in ("faster", "slower") for ratio in ratios])
    slower = np.mean([ratio.verdict == "slower" for ratio in ratios])
    covered = np.mean([ratio.low <= truth <= ratio.high for ratio in ratios])
    naive_different, naive_covered = one_after_the_other(random, truth)
    print(
        f"\ntrue ratio {truth:.2f}, {TRIALS} trials, {np.mean(rounds):.1f} rounds on average\n"
        f"  interleaved:         called different {different:.1%}, covered {covered:.1%}\n"
        f"  one after the other: called different {naive_different:.1%}, "
        f"covered {naive_covered:.1%}"
    )
    assert covered >= 0.93
    if truth == 1:
        assert different <= 0.05
    else:
        assert slower >= 0.90
