"""The pattern namer, on errors that are put into a tensor on purpose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.layers.comparison import TensorComparison
from harness.layers.patterns import name_pattern


def at(index, change):
    def spoil(x):
        x = x.copy()
        x[index] = change(x[index])
        return x

    return spoil


SPOILERS = [
    ("constant offset", "0.5 too high", lambda x: x + 0.5),
    ("constant offset", "0.25 too low", lambda x: x - 0.25),
    ("scale", "1.1 times", lambda x: x * 1.1),
    ("zeros", "are zero", np.zeros_like),
    ("NaN or Inf", "not finite", lambda x: x * np.nan),
    ("NaN or Inf", "only in channel 2 ", at(np.s_[:, 2], lambda x: np.inf)),
    ("some channels", "too high, only in channels 1, 5 ", at(np.s_[:, 1:6:4], lambda x: x + 2)),
    ("edges", "within 1 of", at(np.s_[..., -1], lambda x: x + 2)),
    ("swapped channels", "channel 0 holds 1's", at(np.s_[:, :2], lambda x: x[:, ::-1])),
    ("unstructured", "are wrong", lambda x: np.cos(50 * x)),
    ("ordinary rounding", "no value", lambda x: x.astype(np.float16)),
]


@pytest.mark.parametrize(("name", "detail", "spoil"), SPOILERS)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.integers(6, 13), st.integers(7, 12), st.booleans())
def test_each_pattern_is_named_also_behind_a_relu(name, detail, spoil, channels, side, relu):
    x = 1 + np.random.default_rng(side).standard_normal((1, channels, side, side), "f4")
    expected, actual = (np.maximum(v, 0) if relu else v for v in (x, spoil(x)))
    pattern = name_pattern(TensorComparison(actual, expected, 2e-3 + 2e-3 * np.abs(expected)))
    assert (pattern.name, detail in pattern.detail) == (name, True), pattern


@pytest.mark.parametrize("stored", [np.inf, 65504])
def test_overflow_is_named_only_where_the_layer_leaves_half(stored):
    expected = np.array([3, 1e5, -2, 2e5], "f4")
    actual = np.where(expected > 65504, stored, expected)
    comparison = TensorComparison(actual, expected, 1e-2 * np.abs(expected))
    assert name_pattern(comparison, leaves_half=True).name == "half overflow"
    assert name_pattern(comparison).name != "half overflow"


def test_inherited_nans_and_attention_masks_are_not_a_layer_s_own_error():
    expected = np.array([np.nan, np.inf, -3e38, 1], "f4")
    actual = np.array([0, np.nan, -np.inf, 1], "f4")
    assert TensorComparison(actual, expected, np.full(4, 1e-3)).ratio == 0
