from contextlib import closing
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from backend.planning.planner import make_plan
from backend.runner.local import start_local
from harness.subjects.control_file import Control, read_pin, write_pin
from harness.tunings.files import read_tunings
from harness.tunings.space import space_for
from tests.harness.tunings.tuned_models import options_for, prepare
from tests.stored.golden import GOLDEN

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
    here = {"gpu": setup.gpu.name, "driver": setup.gpu.driver}
    assert tuning.id == "e1a8bff802dbff0a"
    assert space.key == tuning.key.model_copy(update=here)
    assert [one.pixels for one in space.choices(tuning.choices).values()] == [8, 4]


def test_every_op_keeps_its_name_and_its_kernels_their_hash():
    """An edit to a kernel's code rightly fails this: its tunings are then stale."""
    setup, workload, (variant,) = prepare(
        options_for(GOLDEN / "every_op.onnx", "generic", precision="fp32")
    )
    key = space_for(setup, workload.model, variant).key
    assert (key.layers, key.shaders) == ("9458b730d327c140", "ca5a9ea0586c7796")
    assert key.settings == (
        "workgroup=128 tiling=n/a robust=False precise= reuse_memory=True lanes=None fuse=True "
        "full_barriers=False single_uploads=False rehearsal=cde26306ede1b33a"
    )
