"""The ops whose work is cut into several dispatches: sorts, recurrences and large tables."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.backend.cases import recurrent
from tests.backend.graphs import variant

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=15)


@seeded
@given(st.integers(1, 300), st.floats(0, 1), st.booleans())
def test_top_k_keeps_ties_in_order(engine, length, share, largest):
    body = f"r = Round(x); y1, i = TopK<largest={int(largest)}>(r, k); y2 = Cast<to=1>(i)"
    engine.check(engine.load(body, x=(3, length), k=[max(1, int(share * length))]), variant())


def test_a_long_recurrence_takes_few_dispatches(engine):
    tensors = recurrent(4, hidden=140, directions=2, steps=800) | {"n": np.int32([800, 391])}
    body = 'y1, y2, y3 = LSTM<hidden_size=140, direction="bidirectional">(x, w, r, b, n, x2)'
    plan = engine.check(engine.load(body, **tensors), variant())
    assert [layer.kernel for layer in plan.layers].count("recurrent") == 6
    assert len(plan.dispatches) < 50


@pytest.mark.parametrize(
    ("table", "precision"),
    [("k", "fp32"), ("k", "highp"), ("codes", "fp32"), ("blocks", "highp")],
)
def test_a_table_past_the_buffer_limit_is_split(engine, table, precision):
    random = np.random.default_rng(0)
    model = engine.load(
        "codes = DequantizeLinear<axis=0>(q, by_row); "
        "blocks = DequantizeLinear<block_size=8>(q, by_block); "
        f"i = ArgMax<axis=1>(x); y = Gather({table}, i)",
        21,
        x=(3, 500),
        k=(500, 62),
        q=random.integers(-128, 128, (500, 62), np.int8),
        by_row=(500,),
        by_block=(500, 8),
    )
    gpu = replace(engine.gpu, limits=replace(engine.gpu.limits, storage_range=20_000))
    plan = engine.check(model, variant(precision), gpu)
    assert sum(layer.kernel in ("gather", "lookup") for layer in plan.layers) > 1
