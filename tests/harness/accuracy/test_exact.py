"""The float64 evaluator must mean by each op what onnxruntime means, only more exactly."""

import numpy as np
import pytest

from harness.accuracy.cpu import run_on_cpu
from harness.accuracy.exact import run_exactly
from tests.harness.accuracy import random_graphs as moves
from tests.harness.accuracy.random_graphs import Draft

WINDOWS = [
    {"auto_pad": "SAME_UPPER", "strides": [2, 3]},
    {"auto_pad": "SAME_LOWER", "strides": [2, 1]},
    {"auto_pad": "VALID"},
    {"pads": [0, 1, 2, 0], "strides": [3, 2], "dilations": [1, 2]},
]


def draft_with_image(seed):
    g = Draft(seed)
    g.values["x"] = g.noise(2, 6, 9, 8).astype("f4")
    return g


def assert_agrees(g, y):
    proto, inputs = g.finished(y)
    (single,), exact = run_on_cpu("g", proto, [inputs]), run_exactly("g", proto, inputs)
    assert exact[y].dtype == np.float64
    assert exact[y].shape == single[y].shape
    assert np.allclose(exact[y], single[y], 1e-4, 1e-5), [node.op_type for node in g.nodes]


@pytest.mark.parametrize("name", ["activation", "convolution", "norm", "pool", "rearrangement"])
def test_it_agrees_with_onnxruntime(name):
    for seed in range(40):
        g = draft_with_image(seed)
        if (y := g.attempt(getattr(moves, name), "x")) != "x":
            assert_agrees(g, y)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows_lie_where_onnxruntime_lays_them(window):
    g = draft_with_image(0)
    assert_agrees(g, g.add("Conv", "x", g.noise(4, 3, 4, 2), group=2, **window))
    assert_agrees(g, g.add("ConvTranspose", "x", g.noise(6, 2, 3, 4), group=3, **window))
    for counted in (0, 1):
        more = {"count_include_pad": counted, "ceil_mode": int("pads" in window)}
        assert_agrees(g, g.add("AveragePool", "x", kernel_shape=[3, 4], **more, **window))


def test_it_keeps_what_fp32_loses():
    g = draft_with_image(0)
    y = g.add("Sub", g.add("Add", "x", 1000.0), 1000.0)
    proto, inputs = g.finished(y)
    assert np.abs(g.values[y] - inputs["x"]).max() > 1e-5
    assert np.abs(run_exactly("g", proto, inputs)[y] - inputs["x"]).max() < 1e-12


def test_sizes_are_worked_out_in_the_models_own_types():
    g = draft_with_image(0)
    seven = g.add("Cast", g.add("Mul", [10.0], 0.7), to=7)  # 6 in float64
    y = g.add("Slice", "x", [0], seven, [2])
    assert run_exactly("g", *g.finished(y))[y].shape == (2, 6, 7, 8)
