"""A default run checks each layer, and so finds what the bounds of half outputs let through."""

import shutil

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.layers.check import LayerFault, first_to_blame
from harness.layers.comparison import TensorComparison
from harness.layers.stages import Stage
from tests import strict_driver
from tests.harness.workflows.diagnose.faults import DEPTHWISE
from tests.harness.workflows.run.kernels import KERNEL, LAYER, save_model, spoil_result

RUN = ("--device", "host", "--quick", "--json")
FAULTS = {
    "texel": "if (slice == dst.slices - 1 && pixel == dst.pixels - 1) v = real4(0);",
    "swap": "if (pixel == 5) v.xy = v.yx;",
    "scale": "v *= real(1.008);",  # each value stays within twice its bound
}


def test_small_faults_in_half_are_wrong_and_name_their_layer(bench, tmp_path):
    bench("build", "--sources", "all")
    for name, code in FAULTS.items():
        (tmp_path / name).mkdir()
        shutil.copy(tmp_path / "all" / KERNEL, tmp_path / name)
        spoil_result(tmp_path / name, code)
    model, shaders = save_model(tmp_path / "m.onnx", 32), ",".join(["builtin", *FAULTS])
    outcome = bench("run", model, *RUN, "--precision=fp32,f16", f"--shaders={shaders}", expect=1)
    rows = outcome.json["results"]
    assert len(rows) == 2 * (1 + len(FAULTS))
    for row in rows:
        faulty = row["precision"] == "f16" and row["shaders"] != "builtin"
        assert row["layers_checked"]
        assert row["status"] == ("wrong" if faulty else "ok"), row["reason"]
        assert row["wrong_layer"].split("/")[0] == (LAYER if faulty else "")
        assert "In the outputs" not in row["reason"]  # they alone would pass


def test_a_layer_that_stops_running_shows_though_a_clean_check_is_remembered(bench, tmp_path):
    """With no memory reused, the stale values are the right ones for the timed input."""
    model, profile = save_model(tmp_path / "m.onnx"), tmp_path / "apart.toml"
    profile.write_text('inherits = "generic"\nreuse_memory = false\nfuse = false\n')
    options = (model, *RUN, "--precision=mediump", "--profile", profile)
    cache = {"VKBENCH_CACHE": tmp_path / "cache"}
    healthy = strict_driver.install(tmp_path / "healthy") | cache
    for _ in range(2):
        assert bench("run", *options, env=healthy).json["results"][0]["layers_checked"]
        assert len(list((tmp_path / "cache" / "checks").iterdir())) == 1

    tiring = strict_driver.install(
        tmp_path / "tiring", times=1, in_shaders_with=DEPTHWISE, stop_after=6
    )
    (row,) = bench("run", *options, env=tiring | cache, expect=1).json["results"]
    assert row["wrong_layer"].startswith(LAYER)
    assert "right at first, but later wrong" in row["reason"]
    assert row["max_rel_error"] < 1e-2


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 2**32), st.integers(1, 300), st.integers(1, 50))
def test_rounding_is_never_clearly_wrong_even_where_equal_values_err_together(seed, count, copies):
    random = np.random.default_rng(seed)
    expected, sigma = random.standard_normal(count), 1e-3 * random.lognormal(0, 2, count)
    actual = expected + sigma * random.standard_normal(count)
    repeated = (np.repeat(values, copies) for values in (actual, expected, 12 * sigma))
    assert not TensorComparison(*repeated).clearly_wrong


def test_errors_that_lean_one_way_are_wrong_though_large_bounds_outweigh_them():
    expected = np.random.default_rng(0).standard_normal(4000)
    bound = np.where(np.arange(4000) % 2000, 0.02, 2.0)
    sides = np.where(np.arange(4000) % 2, 1, -1)
    assert TensorComparison(expected + 0.01, expected, bound).clearly_wrong
    assert not TensorComparison(expected + 0.002 * sides, expected, bound).suspect


def test_a_clear_fault_is_traced_back_to_a_suspect_with_a_related_kernel():
    def layer(kernel, error):
        comparison = TensorComparison(np.array([error]), np.zeros(1), np.ones(1))
        return LayerFault(Stage(0, kernel, (kernel,), "y", (), 1.0), comparison)

    layers = [layer("conv", 0.9), layer("pool", 1.5), layer("winograd", 1.5), layer("conv", 3.0)]
    assert first_to_blame(layers, half=True) is layers[2]
    assert first_to_blame(layers[:3], half=True) is None
