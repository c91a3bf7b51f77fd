"""A seeded sample of what benchmarks/random_graphs.py runs, and float64 on more of them."""

import pytest

from tests.harness.accuracy.random_trial import verdicts


@pytest.mark.parametrize("seed", range(8))
def test_healthy_kernels_are_never_wrong(seed, runner):
    for verdict in verdicts(runner, seed):
        assert verdict.status != "wrong", verdict
