"""The search's strategy, against a device that is only a table of times and faults."""

import random
from itertools import product

import pytest

from harness.workflows.tune.search_log import SearchLog

CHOICES = [f"tile={tile} group={group}" for tile, group in product(range(5), range(4))]
LABELS = {f"layer {number}": CHOICES for number in range(12)}


def search(times, is_faulty, status="wrong"):
    """Saved and read again after every load. Gives the journal and the number of loads."""
    journal, loads = SearchLog(), 0
    while batch := journal.explore(LABELS) or journal.retime(LABELS):
        loads += 1
        if is_faulty(batch):
            journal.record_fault(batch, status, "on request")
        else:
            journal.record_times(batch, {layer: times[layer, one] for layer, one in batch.items()})
        journal = SearchLog.model_validate_json(journal.model_dump_json())
    return journal, loads


def random_times(seed):
    rng = random.Random(seed)
    return {pick: rng.uniform(0.5, 2) for pick in product(LABELS, CHOICES[1:])}


@pytest.mark.parametrize("seed", range(4))
def test_it_blames_just_the_faulty_and_finds_the_best_of_the_rest(seed):
    times = random_times(seed)
    faulty = set(sorted(times, key=times.get)[:2])
    journal, loads = search(times, lambda batch: not faulty.isdisjoint(batch.items()), "failed")
    assert {(one.layer, one.choice) for one in journal.rejected} == faulty
    best = {
        layer: min((times[layer, c], c) for c in CHOICES[1:] if (layer, c) not in faulty)[1]
        for layer in LABELS
    }
    assert journal.winners(LABELS) == best
    assert loads < len(times) / 4


def test_a_setting_that_always_fails_is_soon_left_alone():
    journal, _ = search(random_times(0), lambda batch: any("tile=3" in c for c in batch.values()))
    assert 0 < len(journal.rejected) <= 4
    assert not any("tile=3" in choice for choice in journal.winners(LABELS).values())


def test_a_wrong_batch_with_no_culprit_gives_no_winner():
    times = random_times(0) | {(layer, CHOICES[1]): 0.1 for layer in LABELS}
    faults = iter([True])
    journal, _ = search(times, lambda batch: next(faults, False))
    assert not journal.rejected and CHOICES[1] not in journal.winners(LABELS).values()
