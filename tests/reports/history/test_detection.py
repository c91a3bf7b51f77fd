import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection import RULE, figures, with_remeasuring
from reports.history.detection import find_shifts, standing_rises
from tests.reports.history.nights import noisy


def shifts(values, confirmed=False):
    flags = np.zeros(len(values), bool)
    flags[-1] = confirmed
    return find_shifts(np.array(values), flags, RULE)


def test_replayed_series_meet_the_targets():
    found = figures(with_remeasuring, series=100, history=30)
    assert found["step"] >= 0.9
    assert found["drift"] >= 0.9
    assert found["alarms"] <= 1


def test_a_step_is_placed_and_sized():
    (step,) = shifts(noisy((20, 10), (10, 11)))
    assert (step.kind, step.before, step.first, step.reached) == ("step", 19, 20, 20)
    assert step.low < 1.1 < step.high < 1.12


def test_a_slope_is_one_drift_and_not_many_steps():
    (drift,) = shifts(np.array(noisy((90, 10))) * 1.003 ** np.arange(-30, 60).clip(0))
    assert drift.kind == "drift"
    assert drift.ratio == pytest.approx(1.003**59, rel=0.03)


def test_one_slow_night_counts_only_if_it_was_measured_again():
    values = noisy((20, 10), (1, 13))
    assert shifts(values) == []
    assert [step.first for step in shifts(values, confirmed=True)] == [20]


def test_the_baseline_is_the_best_level_that_was_held():
    assert standing_rises(shifts(noisy((15, 10), (10, 12), (10, 10))), RULE) == []
    (rise,) = standing_rises(shifts(noisy((15, 10), (10, 8), (10, 10))), RULE)
    assert rise.first == 25


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 12), st.floats(1.6, 30), st.integers(0, 1000))
def test_a_large_change_fails_every_night_from_its_first(quiet, ratio, seed):
    values = np.tile(noisy((quiet, 10), (8, 10 * ratio), seed=seed), (3, 1)).T
    assert list(with_remeasuring(values, 0)) == [False] * quiet + [True] * 8


def test_an_early_blip_passes_once_it_is_over():
    assert standing_rises(shifts([10, 30]), RULE)
    for later in range(1, 9):
        assert not standing_rises(shifts(noisy((1, 10), (1, 30), (later, 10))), RULE)


@pytest.mark.parametrize("period", [2, 3, 7])
@pytest.mark.parametrize("quiet", [0, 20])
def test_a_series_that_flaps_fails_until_it_stops(period, quiet):
    truth = np.array([10] * quiet + ([10] * (period - 1) + [30]) * 8 + [10] * 12)
    values = truth * np.array(noisy((len(truth), 1)))
    fails = np.array(list(with_remeasuring(np.tile(values, (3, 1)).T, 0)))
    assert fails[truth == 30].all()
    assert fails[quiet + 3 * period : -12].all()
    assert not fails[-4:].any()
    (flap,) = shifts(values[:-12])
    assert (flap.kind, flap.first, round(flap.ratio)) == ("flap", quiet + period - 1, 3)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.floats(1e-3, 1e4)), min_size=1, max_size=5),
    st.booleans(),
)
def test_changes_are_in_order_and_do_not_depend_on_the_unit(stretches, confirmed):
    values = np.array(noisy(*stretches))
    found = shifts(values, confirmed)
    places = [one.first for one in found]
    assert places == sorted(set(places)) == [one.first for one in shifts(values * 1024, confirmed)]
    for one in found:
        assert 0 <= one.before < one.first <= one.reached < len(values)
        assert one.low <= one.ratio <= one.high
