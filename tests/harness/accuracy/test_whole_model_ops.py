"""The judge on recurrences, sorts and the rarer sums: no false alarm, and a fault still shows."""

from dataclasses import replace

import numpy as np
import pytest

from backend.onnx_import import load_model
from backend.planning.planner import make_plan
from harness.accuracy import Reference
from harness.models import model_inputs
from harness.session.output_check import OutputCheck
from harness.subjects.plan_subject import PlanSubject
from harness.workloads import Workload
from tests.backend.cases import CASES, recurrent
from tests.backend.graphs import save_model, variant
from tests.harness.accuracy.random_trial import host_session

RANDOM = np.random.default_rng(0)
TONE = np.sin(np.arange(2000) * 2 * np.pi / 16)[None, :, None]
BEST = (
    "m = MatMul(x, w); s = Sigmoid(m); f = Squeeze(s); y1, y2 = TopK<sorted=0>(f, k); "
    "y3 = Gather(x, y2)"
)
MODELS = {
    "long lstm": ("y1, y2 = LSTM<hidden_size=32>(x, w, r, b)", recurrent(4, 32, steps=500)),
    "chaotic rnn": (
        "y = RNN<hidden_size=64>(x, w, r)",
        recurrent(1, 64, steps=300) | {"r": RANDOM.normal(0, 0.4, (1, 64, 64))},
    ),
    "states joined": (
        "all, last = GRU<hidden_size=8>(x, w, r, b); y1 = Relu(all); "
        "t = Transpose<perm=[0,1,3,2]>(all); y2 = MatMul(last, t)",
        recurrent(3, 8, steps=50),
    ),
    "halves joined": (
        "a, b = Split<num_outputs=2>(x); y1 = Relu(a); y2 = MatMul(a, b)",
        {"x": (8, 4)},
    ),
    "near ties": (BEST, {"x": (2000, 8), "w": (8, 1), "k": [100]}),
    "few best": (BEST, {"x": (40, 8), "w": (8, 1), "k": [6]}),
    "tone": (
        "q = Mul(x, faint); a = Add(q, tone); y = STFT(a, step, , points)",
        {"x": TONE.shape, "faint": 1e-3, "tone": TONE, "step": 160, "points": 400},
    ),
    "fixed warp": (
        "y = GridSample(x, grid)",
        {"x": (1, 3, 200, 300), "grid": RANDOM.uniform(-1.1, 1.1, (1, 40, 40, 2))},
    ),
    **{name: CASES[name] for name in ("scatter", "einsum", "running sums")},
}


@pytest.fixture(scope="module")
def session():
    with host_session() as session:
        yield session


def workload_of(name, folder):
    body, tensors = MODELS[name]
    path = save_model(folder / "model.onnx", body, **tensors)
    model = load_model(path, outputs=[port.name for port in load_model(path).outputs])  # typed
    inputs = model_inputs(model, None)
    return Workload(name, model, True, inputs, Reference(model, inputs))


@pytest.mark.parametrize("name", MODELS)
def test_a_healthy_run_is_not_wrong(session, name, tmp_path):
    workload = workload_of(name, tmp_path)
    for recipe in (variant(), variant("mediump", emulated=True)):
        check = OutputCheck.of(workload.reference, recipe)
        plan = make_plan(workload.model, replace(recipe, gpu=session.gpu))
        with PlanSubject(session, plan, workload, check) as subject:
            subject.check_layers()
        row = check.columns() | subject.columns()
        assert row["status"] != "wrong", row["reason"]


@pytest.mark.parametrize("name", ["long lstm", "few best", "tone", "fixed warp"])
@pytest.mark.parametrize("precision", ["fp32", "mediump"])
def test_values_out_of_place_are_wrong(name, precision, tmp_path):
    reference = workload_of(name, tmp_path).reference
    for output, right in reference.outputs.items():
        moved = reference.outputs | {output: np.roll(right, right.size // 2 + 1)}
        assert reference.judge(moved, precision).status == "wrong", output
