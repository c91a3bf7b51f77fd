"""Healthy results that only a more exact reference, or a closer look at half, explains."""

import math
from dataclasses import replace

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

from backend.gpu import ANY_GPU
from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan
from backend.planning.readouts import exposing
from backend.recipe import Recipe
from harness.accuracy import Reference
from harness.accuracy.silence import silent_outputs
from harness.layers.check import first_outside
from harness.layers.stages import CpuGraph, tensors_of
from tests.harness.accuracy.judged_models import VARIANTS, kernel, run_on_gpu

FP32, HIGHP, _, F16 = VARIANTS


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "f4")


class Case:
    """Nodes as text. They read `inputs` and `weights`, and the last one makes y."""

    def __init__(self, body, inputs, opset=21, **weights):
        ports = (
            f"{'float' if a.dtype.kind == 'f' else a.dtype}{list(a.shape)} {name}"
            for name, a in inputs.items()
        )
        header = f'<ir_version: 10, opset_import: ["": {opset}]>'
        proto = onnx.parser.parse_model(f"{header} g ({', '.join(ports)}) => (y) {{ {body} }}")
        proto.graph.initializer.extend(
            numpy_helper.from_array(np.asarray(value, "f4"), name)
            for name, value in weights.items()
        )
        for node in proto.graph.node:
            node.name = node.output[0]
        self.model, self.inputs = model_from_proto(proto, "case"), inputs
        self.reference = Reference(self.model, inputs)

    def run(self, runner, variant):
        outputs = run_on_gpu(runner, self.model, self.inputs, variant)
        return self.reference.judge(outputs, variant.precision, precise=variant.precise)

    def judge(self, y, precision):
        return self.reference.judge({"y": y}, precision)


def test_a_sigmoid_near_zero_is_measured_against_float64(runner):
    case = Case("y = Sigmoid(x)", {"x": noise(32, 32) / 2 - 16})
    accuracy = case.run(runner, FP32)
    assert accuracy.status == "ok"
    assert accuracy.max_rel_error < 2e-6


def test_the_references_sums_in_a_norm_are_not_charged_to_the_gpu(runner):
    weights = {"w": kernel(np.random.default_rng(0), 4, 3, 3, 3), "b": 3 + noise(4), "s": [1] * 4}
    body = "c = Conv(x, w, b) y = GroupNormalization<num_groups=2>(c, s, b)"
    case = Case(body, {"x": noise(1, 3, 400, 400)}, **weights)
    accuracy = case.run(runner, FP32)
    assert accuracy.status == "ok"
    assert accuracy.max_rel_error < 1e-6
    assert case.judge(case.reference.exact_outputs["y"] + 1e-3, "fp32").status == "wrong"


def test_a_norm_of_a_blank_image_is_its_bias(runner):
    weights = {"w": kernel(np.random.default_rng(0), 8, 3, 3, 3), "b": noise(8), "s": [1] * 8}
    body = "c = Conv(x, w) y = InstanceNormalization(c, s, b)"
    case = Case(body, {"x": np.ones((1, 3, 64, 64), "f4")}, **weights)
    assert np.allclose(case.reference.exact_outputs["y"], noise(8)[:, None, None], 0, 1e-9)
    assert case.run(runner, FP32).status == "ok"


def test_a_norm_of_nearly_equal_values_shows_the_rounding_of_their_mean(runner):
    inputs = {"x": 20 + noise(64, 1) + np.float32([0, 0.02])}
    case = Case("y = LayerNormalization<epsilon=1e-12>(x, s)", inputs, s=[1, 1])
    assert case.run(runner, FP32).status == "ok"
    assert case.judge(case.reference.outputs["y"] + 0.01, "fp32").status == "wrong"


def test_a_constant_that_is_only_chosen_is_still_rounded(runner):
    case = Case("y = Max(x, c)", {"x": noise(4096) - 3}, c=np.random.default_rng(0).random(4096))
    plan = make_plan(case.model, replace(F16, gpu=runner.probe()))
    cpu = CpuGraph(case.model, case.inputs)
    stages = cpu.stages(plan)
    (tensors,) = runner.load(exposing(plan, tensors_of(stages)), case.inputs).run(1).outputs
    assert not first_outside(cpu, stages, tensors, half=True)


def test_a_mask_may_swallow_scores_as_it_does_in_fp32(runner):
    case = Case("a = Add(x, m) y = Softmax(a)", {"x": noise(2, 8)}, m=[[0], [-1e9]])
    assert case.run(runner, FP32).status != "wrong"


@pytest.mark.parametrize("variant", [HIGHP, F16], ids=lambda variant: variant.precision)
def test_an_underflow_into_a_logarithm_is_imprecise(runner, variant):
    body = "a = Mul(x, k) s = Softmax(a) p = Add(s, e) y = Log(p)"
    case = Case(body, {"x": noise(3, 50)}, k=5, e=1e-10)
    assert case.run(runner, variant).status == "imprecise"
    for fault in (lambda y: y - (y > -3), lambda y: np.where(y < -20, -np.inf, y)):
        assert case.judge(fault(case.reference.outputs["y"]), variant.precision).status == "wrong"


def test_only_a_pole_explains_a_value_that_is_not_finite(runner):
    inputs = {"a": np.float32([1.1, 2.2, 3.3]), "b": np.float32([1.10005, 5, 6])}
    case = Case("d = Sub(a, b) y = Reciprocal(d)", inputs)
    accuracy = case.run(runner, F16)
    assert (accuracy.status, accuracy.non_finite) == ("imprecise", 1)
    assert accuracy.max_rel_error == math.inf
    assert case.judge(case.reference.outputs["y"] * [np.inf, 1, 1], "fp32").status == "wrong"
    assert case.judge(case.reference.outputs["y"] * [1, np.inf, 1], "f16").status == "wrong"


def test_a_lost_epsilon_is_wrong():
    body = "s = Mul(x, x) v = Add(s, e) r = Sqrt(v) y = Div(x, r)"
    case = Case(body, {"x": np.float32([0, 1e-4, 1])}, e=1e-12)
    assert case.judge(np.float32([np.nan, 1, 1]), "f16").status == "wrong"


def test_two_values_may_round_to_equal(runner):
    inputs = {"a": np.float32([1.1, 2.2, 3.3, 4.4]), "b": np.float32([1.10005, 5, 6, 4.4])}
    case = Case("y = Equal(a, b)", inputs)
    accuracy = case.run(runner, HIGHP)
    assert (accuracy.status, accuracy.top1_agreement) == ("imprecise", 0.75)
    assert not silent_outputs(case.reference, {"y": np.array([True, False, False, True])}, "highp")
    assert case.judge(np.array([True, False, False, True]), "fp32").status == "wrong"
    assert case.judge(np.array([False, True, False, True]), "highp").status == "wrong"


def test_attention_with_a_stored_mask_is_judged(runner):
    inputs = {name: noise(1, 2, 8, 8) * scale for name, scale in (("q", 1), ("k", -1), ("v", 2))}
    case = Case("y = Attention(q, k, v, m)", inputs, 23, m=np.triu(np.full((8, 8), -1e4), 1))
    assert case.run(runner, FP32).status == case.run(runner, F16).status == "ok"
    assert case.judge(case.reference.outputs["y"] + 0.5, "f16").status == "wrong"


def test_an_overflow_is_blamed_on_the_nodes_to_keep_precise(runner):
    body = """a = Mul(x, k) square = Pow(a, two) m = ReduceMean(square) r = Sqrt(m) n = Div(a, r)
        b = Add(n, large) first = Add(b, a) second = Add(first, n) y = Div(second, k)"""
    case = Case(body, {"x": noise(8, 8)}, k=5000, two=2, large=60000)
    reason = case.run(runner, HIGHP).reason
    assert "; 'first' reaches" in reason
    assert reason.endswith("Also past it: 'second'")
    assert (
        "; 'second' reaches" in case.run(runner, Recipe(ANY_GPU, "highp", precise={"first"})).reason
    )
    cured = Recipe(ANY_GPU, "highp", precise=frozenset({"first", "second", "y"}))
    assert case.run(runner, cured).status == "ok"
    ruined = {"y": case.reference.outputs["y"] * np.inf}
    assert "; 'square' reaches" in case.reference.judge(ruined, "f16", precise=None).reason


SCORES = {"x": noise(1, 21, 64, 64)}
LABELS = {
    "classes as uint8": "c = ArgMax<axis=1>(x) y = Cast<to=2>(c)",
    "classes as float": "c = ArgMax<axis=1>(x) f = Cast<to=1>(c) y = Flatten(f)",
    "a mask of 0 and 255": "m = Greater(x, half) f = Cast<to=1>(m) y = Mul(f, white)",
    "a chosen constant": "m = Greater(x, half) y = Where(m, white, two)",
    "a rounded probability": "s = Sigmoid(x) y = Round(s)",
}
CONSTANTS = {"half": 0.5, "white": 255, "two": 2}


@pytest.mark.parametrize("name", LABELS)
def test_labels_get_a_share_that_agrees_and_no_magnitude(name, runner):
    case = Case(LABELS[name], SCORES, **CONSTANTS)
    accuracy = case.run(runner, F16)
    assert accuracy.status == "ok"
    assert 0.99 < accuracy.top1_agreement < 1
    assert np.isnan([accuracy.max_rel_error, accuracy.snr_db, accuracy.cosine]).all()
    shifted = case.judge(np.roll(case.reference.outputs["y"], 1), "f16")
    assert shifted.status == "wrong"
    assert "cannot change it" in shifted.reason


def test_pixels_and_embeddings_keep_their_magnitudes(runner):
    pixels = Case("s = Sigmoid(x) p = Mul(s, white) y = Cast<to=2>(p)", SCORES, white=255)
    accuracy = pixels.run(runner, F16)
    assert accuracy.status == "ok"
    assert 0 < accuracy.max_rel_error < 0.005
    embeddings = Case("y = Gather(table, ids)", {"ids": np.arange(4)}, table=noise(4, 8))
    assert 0 < embeddings.run(runner, F16).max_rel_error < 1e-3
