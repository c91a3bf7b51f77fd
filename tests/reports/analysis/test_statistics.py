import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reports.analysis import statistics
from reports.analysis.statistics import Ratio, paired_ratio, settled, unpaired_ratio

DIFFERENT = ("faster", "slower")


def rounds(rng, truth=1.0, count=36, penalty=0.05, outliers=0.03, by_process=0.0, b_first=2):
    """Two variants on a drifting phone. B goes first in one round out of `b_first`."""
    a_position = (np.arange(count) % b_first == 0) * 1
    processes = np.arange(count) // 6

    def times(position):
        noise = rng.normal(0, 0.025, count) + rng.normal(0, by_process, count)[processes]
        spikes = np.where(rng.random(count) < outliers, rng.uniform(1.3, 3, count), 1)
        return np.linspace(1, 1.1, count) * (1 + penalty * position) * np.exp(noise) * spikes

    return times(a_position), truth * times(1 - a_position), a_position, 1 - a_position, processes


def trials(**settings):
    rng = np.random.default_rng(0)
    return [paired_ratio(*rounds(rng, **settings)) for _ in range(500)]


def share(found, test):
    return np.mean([test(ratio) for ratio in found])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"count": 4},
        {"count": 6},
        {"count": 6, "by_process": 0.005},
        {"count": 12},
        {"outliers": 0.25},
        {"b_first": 4},
    ],
    ids=str,
)
def test_equal_variants_are_seldom_called_different(settings):
    assert share(trials(**settings), lambda ratio: ratio.verdict in DIFFERENT) <= 0.05


@pytest.mark.parametrize("count", [4, 6, 8, 10])
def test_a_few_rounds_on_a_busy_device_seldom_give_a_false_verdict(count):
    """A neighbour disturbs one turn of each round, and always by about as much."""
    rng, turn = np.random.default_rng(0), np.arange(count) % 2
    false = 0
    for _ in range(400):
        hit = rng.random(count) < 0.5
        a, b = rng.lognormal(0, 0.02, (2, count)) * np.where([hit, ~hit], 1.5, 1)
        false += paired_ratio(a, b, turn, 1 - turn, np.zeros(count)).verdict in DIFFERENT
    assert false <= 20


def test_a_quick_run_finds_a_large_difference():
    rng = np.random.default_rng(0)
    found = [paired_ratio(*rounds(rng, truth=0.85, count=6, outliers=0)) for _ in range(200)]
    assert share(found, lambda ratio: ratio.verdict == "faster") >= 0.95


def test_three_percent_is_found_and_covered():
    found = trials(truth=1.03)
    assert share(found, lambda ratio: ratio.verdict == "slower") >= 0.9
    assert share(found, lambda ratio: ratio.low < 1.03 < ratio.high) >= 0.93


def test_processes_that_disagree_become_the_unit():
    rng = np.random.default_rng(0)
    data = [rounds(rng, by_process=0.06) for _ in range(400)]
    aware = share([paired_ratio(*one) for one in data], lambda r: r.verdict in DIFFERENT)
    blind = share([paired_ratio(*one[:4]) for one in data], lambda r: r.verdict in DIFFERENT)
    assert aware <= 0.07 < 0.25 <= blind


def test_the_best_of_many_equals_is_seldom_called_faster():
    rng = np.random.default_rng(0)
    false = 0
    for _ in range(200):
        baseline, *others = rng.lognormal(0, 0.025, (21, 24))
        best = min(others, key=lambda times: stats.trim_mean(np.log(times / baseline), 0.2))
        false += paired_ratio(baseline, best, best_of=20).verdict == "faster"
    assert false <= 10


def test_the_interval_is_scipys_trimmed_mean_interval():
    logs = np.random.default_rng(0).normal(0.1, 0.03, 500)
    low, high = stats.mstats.trimmed_mean_ci(logs, (statistics.TRIM,) * 2)
    found = paired_ratio(np.ones(500), np.exp(logs))
    assert np.log(found.low) + statistics.BIAS_ALLOWANCE == pytest.approx(low, abs=2e-5)
    assert np.log(found.high) - statistics.BIAS_ALLOWANCE == pytest.approx(high, abs=2e-5)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.floats(0.01, 1e4), st.floats(0.01, 1e4)), min_size=6, max_size=30))
def test_swapping_the_variants_inverts_the_interval(pairs):
    a, b = np.array(pairs).T
    turn = np.arange(len(a)) % 2
    forward, backward = paired_ratio(a, b, turn, 1 - turn), paired_ratio(b, a, 1 - turn, turn)
    assert forward.low <= forward.ratio <= forward.high
    assert forward.low * backward.high == pytest.approx(1)


def test_too_few_rounds_give_no_verdict():
    found = paired_ratio([10, 10], [5, 5], [0, 1], [1, 0], [0, 0])
    assert (found.ratio, found.bounded, found.verdict) == (
        pytest.approx(0.5),
        False,
        "inconclusive",
    )


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.8, 0.9, "faster"),
        (1.01, 1.2, "slower"),
        (0.99, 1.01, "same"),
        (0.99, 1.05, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert Ratio((low + high) / 2, low, high).verdict == verdict


def test_separate_runs_allow_for_their_own_levels():
    rng = np.random.default_rng(0)
    found = [
        unpaired_ratio(*(rng.lognormal(rng.normal(0, 0.025), 0.01, 30) for _ in range(2)))
        for _ in range(300)
    ]
    assert share(found, lambda ratio: ratio.verdict in DIFFERENT) <= 0.05
    assert unpaired_ratio([10, 10.1, 9.9], [12, 12.1, 11.9]).verdict == "slower"


def test_stopping_depends_on_width_alone():
    rng = np.random.default_rng(0)
    quiet, noisy = rng.lognormal(0, 0.005, (12, 3)), rng.lognormal(0, 0.1, (12, 3))
    assert settled(quiet) and settled(quiet[:, :1])
    assert not settled(quiet[:-1])
    assert not settled(noisy * [1, 2, 4]) and not settled(noisy[:, :1])
