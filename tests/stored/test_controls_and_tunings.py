"""Every release must use what the first one stored.

format_1 is a user's folder as release 0.1.0 left it: a suite, a tuning, one night with its two
controls, an acceptance, and a second night that was killed after its first job. Never regenerate
or edit it.
"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from backend.planning.planner import make_plan
from backend.runner.local import start_local
from harness.subjects.control_file import Control, read_pin, write_pin
from harness.tunings.files import read_tunings
from harness.tunings.space import space_for
from tests.harness.tunings.tuned_models import options_for, prepare

GOLDEN = Path(__file__).with_name("format_1")
MODEL = GOLDEN / "small.onnx"
BUFFERS, TEXTURES = "9010a4c84b91-c6c275dd98f258b4.zip", "3a762f698a41-610ced985c8c413a.zip"


@pytest.fixture(scope="module")
def prepared():
    return prepare(options_for(MODEL, precision="mediump", storage="texture", workgroup=64))


@pytest.mark.parametrize("name", [BUFFERS, TEXTURES])
def test_a_control_runs_and_gives_the_models_outputs(name):
    control = read_pin((GOLDEN / "bench-results/controls" / name).read_bytes())
    (expected,) = onnxruntime.InferenceSession(MODEL).run(None, control.inputs)
    with closing(start_local()) as runner:
        (outputs,) = runner.load(control.plan, control.inputs).run(1).outputs
    assert control.shape == "x=1x4x6x6"
    assert np.abs(outputs["y"] - expected).max() < 0.005 * np.abs(expected).max()


def test_a_pin_keeps_all_of_todays_plan(prepared):
    """If this fails, Plan has gained something that its stored form drops."""
    _, workload, (variant,) = prepared
    plan = make_plan(workload.model, replace(variant, precision="f16"))
    again = read_pin(write_pin(Control("any", plan, workload.inputs)))
    assert again.plan == replace(plan, readouts=())


def test_a_tuning_keeps_its_key_and_its_choices(prepared):
    setup, workload, (variant,) = prepared
    (tuning,) = read_tunings(GOLDEN / "bench-tunings").values()
    space = space_for(setup, workload.model, variant)
    assert tuning.id == "e1a8bff802dbff0a"
    assert (space.key.settings, space.key.layers) == (tuning.key.settings, tuning.key.layers)
    assert [one.pixels for one in space.choices(tuning.choices).values()] == [8, 4]
