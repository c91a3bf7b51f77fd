"""A seeded sample of what benchmarks/random_graphs.py runs, and float64 on more of them."""

import pytest

from tests.harness.accuracy.random_trial import host_session, verdicts


@pytest.fixture(scope="module")
def session():
    with host_session() as opened:
        yield opened


@pytest.mark.parametrize(
    ("seed", "quantized"), [*((n, False) for n in range(8)), *((n, True) for n in (2, 3, 42, 270))]
)
def test_healthy_kernels_are_never_wrong(seed, quantized, session):
    for verdict in verdicts(session, seed, quantized):
        assert verdict.status != "wrong", verdict
