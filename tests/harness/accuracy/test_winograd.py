"""Winograd rounds other values than a direct convolution does, and is healthy all the same."""

from dataclasses import replace

import numpy as np
import pytest

from harness.accuracy import Reference
from harness.workflows.diagnose.cases import preferring
from tests.harness.accuracy.judged_models import VARIANTS, awkward_convolutions, run_on_gpu


@pytest.mark.parametrize("name", ["corner kernel, noise", "centre kernel, spike", "large input"])
def test_it_is_not_wrong_but_an_offset_is(name, runner, tmp_path):
    chain, inputs = awkward_convolutions()[name]
    model = chain.load(tmp_path)
    reference = Reference(model, inputs)
    for variant in VARIANTS[::3]:
        recipe = preferring(["winograd"], model, replace(variant, gpu=runner.probe()))
        y = run_on_gpu(runner, model, inputs, recipe)["y"]
        assert recipe.choices and reference.judge({"y": y}, variant.precision).status == "ok"
        offset = max(0.5, np.abs(y).max() / 50)
        assert reference.judge({"y": y + offset}, variant.precision).status == "wrong"
