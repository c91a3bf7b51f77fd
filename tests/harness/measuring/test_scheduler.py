from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.measuring.budget import QUICK, Budget
from harness.measuring.conditions import Conditions
from harness.measuring.order import cycle_length, turn_order
from harness.measuring.warmup import warm_up
from harness.support.clock import CancelledError
from tests.harness.measuring.simulated import SimulatedDevice

COOL = Conditions(throttled=False, skin_c=30, battery_percent=80, charging=True)
HOT = Conditions(throttled=True, skin_c=43, battery_percent=80, charging=True)
seeded = settings(derandomize=True, deadline=None, database=None)


def noisy(share, seed=0):
    random = np.random.default_rng(seed)
    return lambda subject, timed: random.lognormal(0, share)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8, 13])
def test_a_cycle_gives_everyone_every_place_and_every_neighbour_equally(count):
    orders = [turn_order(count, number) for number in range(cycle_length(count))]
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert len(places) == count * count and len(set(places.values())) == 1
    assert len(neighbours) == count * (count - 1) and len(set(neighbours.values())) <= 1


@seeded
@given(st.integers(1, 40), st.integers(1, 10))
def test_any_even_number_of_rounds_gives_everyone_the_same_mean_place(count, pairs):
    places = np.argsort([turn_order(count, number) for number in range(2 * pairs)], axis=1)
    assert len(set(places.sum(axis=0))) == 1


@seeded
@given(
    st.lists(st.floats(0.01, 5000), min_size=1, max_size=40),
    st.floats(0.01, 100),
    st.integers(1, 20),
)
def test_a_budget_gives_whole_pairs_in_equal_processes(latencies, seconds, processes):
    budget = Budget(seconds=seconds, processes=processes)
    each, total = budget.rounds(latencies)
    assert each % 2 == 0 and total % each == 0
    assert total >= budget.min_rounds and total // each <= processes


def test_the_pause_after_an_outside_program_is_not_charged_to_the_next_subject():
    order = []

    def clocks_fall_after_the_last(subject, timed):
        order.append(subject)
        return 2.0 if subject != 2 and order[-2:-1] == [2] else 1.0

    device = SimulatedDevice([10, 10, 10], clocks_fall_after_the_last)
    device.subjects[2].resident = False
    turns = [turn for taken in device.interleave().rounds for turn in taken.turns]
    assert {time for turn in turns for time in turn.wall_ms} == {10}


def test_a_quiet_device_stops_early_but_not_on_one_process():
    measurement = SimulatedDevice([10, 12, 14], noisy(0.002)).interleave()
    assert Counter(taken.process for taken in measurement.rounds) == {0: 12, 1: 12}
    assert measurement.finished == dict.fromkeys(range(3), "the intervals were tight")


def test_a_noisy_device_stops_at_the_budget():
    device = SimulatedDevice([10, 12, 14], noisy(0.1))
    measurement = device.interleave()
    assert len(measurement.rounds) == 48
    assert measurement.finished[0] == "the time budget was spent"
    assert device.log.count("load") == 12
    assert device.seconds < 20  # of the simulated device's time, warm-up included


def test_a_slow_model_gets_the_fewest_rounds_and_loads():
    device = SimulatedDevice([600] * 3)
    assert len(device.interleave().rounds) == 12
    assert device.log.count("load") == 9
    assert len(SimulatedDevice([600] * 3).interleave(QUICK).rounds) == 6


def test_warm_up_outlasts_a_clock_that_is_ramping_up():
    device = SimulatedDevice([5], lambda *_: max(3 - 2 * device.seconds, 1))
    device.subjects[0].load()
    warm = warm_up(device.subjects[0], Budget(), device)
    assert warm.steady and warm.wall_ms == 5


def test_warm_up_gives_up_and_says_so():
    device = SimulatedDevice([5], lambda *_: 10 * 0.5**device.seconds)
    device.subjects[0].load()
    warm = warm_up(device.subjects[0], Budget(), device)
    assert not warm.steady
    assert warm.spent_s == pytest.approx(Budget().max_warmup_s, abs=0.1)


def test_tiny_work_is_chained_alike_and_latency_stays_that_of_one_inference():
    turns = SimulatedDevice([0.1, 0.2]).interleave().rounds[0].turns
    assert [turn.chain for turn in turns] == [10, 10]
    assert [turn.wall_ms[0] for turn in turns] == [0.1, 0.2]
    assert turns[0].gpu_ms[0] < 0.1 / 2
    device = SimulatedDevice([0.1, 5])
    device.interleave()
    assert device.subjects[0].chains == {1}


@pytest.mark.parametrize("after_s", [0, 0.7, 2, 6])
def test_a_crash_drops_only_the_subject_that_caused_it(after_s):
    def slowdown(subject, timed):
        return device.crash() if subject == 1 and device.seconds >= after_s else 1

    device = SimulatedDevice([10, 10, 10], slowdown)
    measurement = device.interleave()
    assert list(measurement.errors) == [1] and list(measurement.finished) == [0, 2]
    assert all({0, 2} <= {turn.subject for turn in taken.turns} for taken in measurement.rounds)


def test_a_driver_that_tires_of_loads_does_not_undo_the_rounds_before():
    device = SimulatedDevice([10, 10])
    for subject in device.subjects:
        subject.load = lambda load=subject.load: (
            load() if device.log.count("load") < 3 else device.crash()
        )
    measurement = device.interleave()
    assert measurement.cut_short == {0, 1} and len(measurement.rounds) == 12


def test_cancelling_keeps_the_rounds_and_blames_nobody():
    def slowdown(subject, timed):
        if device.seconds > 2:
            device.cancel()
            device.crash()
        return 1

    device = SimulatedDevice([10, 10], slowdown)
    scheduler = device.scheduler()
    with pytest.raises(CancelledError):
        scheduler.interleave()
    measurement = scheduler.measurement
    assert measurement.rounds and not measurement.errors and not measurement.finished


def test_a_throttled_round_is_redone_after_a_rest_and_a_new_warm_up():
    device = SimulatedDevice([10, 10])

    def read():
        return HOT if device.log.count("timed") >= 6 and device.log.count("rest") < 5 else COOL

    rounds = device.interleave(read=read).rounds
    assert [number for number, taken in enumerate(rounds) if taken.redone] == [2]
    assert rounds[3].waited_s == pytest.approx(10) and "throttled" in rounds[3].wait_reason
    assert [turn.subject for turn in rounds[3].turns] == [turn.subject for turn in rounds[2].turns]
    assert ("rest", "timed") not in pairwise(device.log)


def test_a_round_is_redone_twice_at_most():
    device = SimulatedDevice([10])

    def read():
        rested_last = [entry for entry in device.log if entry != "untimed"][-1] != "timed"
        return COOL if rested_last else HOT

    rounds = device.interleave(QUICK, read=read).rounds
    assert [taken.redone for taken in rounds] == [True, True, False] * (len(rounds) // 3)


def test_a_phone_that_never_cools_is_waited_for_once_and_then_marked():
    device = SimulatedDevice([10, 10])
    measurement = device.interleave(read=lambda: HOT, patience_s=31)
    assert sum(taken.waited_s for taken in measurement.rounds) == pytest.approx(31)
    assert all(taken.conditions.throttled and not taken.redone for taken in measurement.rounds)
    assert "measuring anyway" in device.events[-1]


def test_a_warm_skin_is_waited_for_though_the_status_is_zero():
    device = SimulatedDevice([10])

    def read():
        return Conditions(throttled=False, skin_c=38 - 0.5 * device.log.count("rest"))

    first = device.interleave(QUICK, read=read).rounds[0]
    assert first.wait_reason == "warm, skin 38.0 C" and first.conditions.skin_c < 36


def test_a_low_battery_is_waited_for_only_if_it_is_charging():
    device = SimulatedDevice([10])

    def charging():
        return Conditions(battery_percent=22 + device.log.count("rest"), charging=True)

    assert device.interleave(QUICK, read=charging).rounds[0].waited_s == pytest.approx(6)
    flat = Conditions(battery_percent=10, charging=False)
    refused = SimulatedDevice([10]).interleave(QUICK, read=lambda: flat)
    assert "not charging" in str(refused.errors[0]) and not refused.rounds
    assert SimulatedDevice([10]).interleave(QUICK, read=lambda: flat, patience_s=0).finished


def test_a_sustained_run_takes_each_subject_alone_and_never_rests_midway():
    device = SimulatedDevice([10, 20])
    scheduler = device.scheduler()
    scheduler.sustain(30)
    rounds = scheduler.measurement.rounds
    assert all(taken.sustained and len(taken.turns) == 1 for taken in rounds)
    for subject in (0, 1):
        own = [taken.duration_s for taken in rounds if taken.turns[0].subject == subject]
        assert sum(own) == pytest.approx(30, abs=1.1)
    assert [t.turns[0].subject for t in rounds] == [t.process for t in rounds]
