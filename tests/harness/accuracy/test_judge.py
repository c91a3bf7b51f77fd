"""The judge must be safe (healthy arithmetic is never wrong) and sharp (faults are)."""

import math

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.cache import cache_dir
from backend.errors import InputError
from backend.onnx_import import load_model
from harness.accuracy import Reference, metrics
from harness.models import builtin_path, model_inputs
from tests.harness.accuracy.judged_models import VARIANTS, Chain, kernel, random_network, run_on_gpu


@pytest.fixture(scope="module")
def classifier():
    model = load_model(builtin_path("mobilenet_v3_small", 32))
    return Reference(model, model_inputs(model, None))


def reference_of(chain, folder):
    model = chain.load(folder)
    return Reference(model, model_inputs(model, None))


def halved(array):
    return array.astype("f2").astype("f4")


def small_network():
    random = np.random.default_rng(0)
    chain = Chain(1, 8, 12, 12).then("Conv", kernel(random, 16, 8, 3, 3)).then("Relu")
    return chain.then("Conv", kernel(random, 6, 16, 3, 3))


@pytest.mark.parametrize("seed", range(18))
def test_real_arithmetic_is_never_wrong(seed, runner, tmp_path):
    chain, inputs = random_network(seed)
    model = chain.load(tmp_path)
    reference = Reference(model, inputs)
    for variant in VARIANTS[0], VARIANTS[1 + seed // 6]:
        accuracy = reference.judge(run_on_gpu(runner, model, inputs, variant), variant.precision)
        assert accuracy.status != "wrong", accuracy.reason


def test_an_edge_filter_on_a_smooth_image_is_not_wrong(runner, tmp_path):
    random = np.random.default_rng(1)
    lobes = np.array([1, 1, 1, 0, -1, -1, -1])[:, None] * np.abs(kernel(random, 8, 3, 1, 7))
    model = Chain(1, 3, 64, 64).then("Conv", lobes).load(tmp_path)
    inputs = {"x": (2 + random.standard_normal((1, 3, 64, 64)) / 20).astype("f4")}
    accuracy = Reference(model, inputs).judge(run_on_gpu(runner, model, inputs, VARIANTS[3]), "f16")
    assert accuracy.bound_ratio < 0.6


@pytest.mark.parametrize(("terms", "status"), [("random", "ok"), ("equal", "imprecise")])
def test_a_long_half_sum_is_explained(terms, status, runner, tmp_path):
    random = np.random.default_rng(1)
    weights, x = kernel(random, 64, 4096), random.standard_normal((4, 4096), "f4")
    if terms == "equal":  # the sum stalls
        weights, x = 0 * weights + random.uniform(1e-4, 4e-4, (64, 1)), 0 * x + 0.7
    model = Chain(4, 4096).then("Gemm", weights, transB=1).load(tmp_path)
    reference = Reference(model, {"x": x})
    outputs = run_on_gpu(runner, model, {"x": x}, VARIANTS[3])
    assert reference.judge(outputs, "f16").status == status
    strict = reference.judge(outputs, "f16", budget=1e-4)
    assert strict.status == "imprecise"
    assert "0.0001" in strict.reason
    assert reference.judge(outputs, "fp32").status == "wrong"


def test_stores_that_round_toward_zero_are_explained(tmp_path):
    chain = Chain(1, 4, 8, 8)
    for _ in range(150):
        chain.then("Mul", 1 + 2**-5).then("Mul", 1 - 2**-5)
    reference = reference_of(chain, tmp_path)
    y = model_inputs(chain.load(tmp_path), None)["x"]
    for factor in [1 + 2**-5, 1 - 2**-5] * 150:
        y = ((y * np.float32(factor)).view("u4") & 0xFFFFE000).view("f4")
    accuracy = reference.judge({"y": y}, "highp")
    assert accuracy.max_rel_error > 0.05
    assert accuracy.status == "imprecise"


def test_flushed_subnormals_are_explained_in_half_only(tmp_path):
    reference = reference_of(Chain(1, 4, 8, 8).then("Mul", 1e-5).then("Mul", 1e4), tmp_path)
    flushed = {"y": np.zeros_like(reference.outputs["y"])}
    assert reference.judge(flushed, "mediump").status == "imprecise"
    assert reference.judge(flushed, "fp32").status == "wrong"


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("side", [1, 20])
def test_an_offset_on_a_small_channel_beside_a_large_one_is_wrong(channels_last, side, tmp_path):
    scales = np.array([640, 640, 640, 640, 1, 1]).reshape(6, 1, 1, 1)  # boxes, then scores
    weights = scales * kernel(np.random.default_rng(0), 6, 32, 1, 1)
    chain = Chain(1, 32, side, side).then("Conv", weights)
    if channels_last:
        chain.then("Transpose", perm=[0, 2, 3, 1])
    reference = reference_of(chain, tmp_path)
    y = halved(reference.outputs["y"])
    assert reference.judge({"y": y}, "mediump").status == "ok"
    np.moveaxis(y, -1 if channels_last else 1, 0)[5] += 0.5
    accuracy = reference.judge({"y": y}, "mediump")
    assert accuracy.status == "wrong"
    assert accuracy.max_rel_error < 2e-3  # far inside any fixed tolerance
    assert f"({side * side} of {y.size} values" in accuracy.reason


@pytest.mark.parametrize("precision", ["fp32", "mediump"])
def test_an_offset_on_all_logits_is_wrong(classifier, precision):
    accuracy = classifier.judge({"output": classifier.outputs["output"] + 0.5}, precision)
    assert (accuracy.status, accuracy.top1_agreement) == ("wrong", 1)


def test_half_sized_errors_are_wrong_in_fp32(classifier):
    outputs = {"output": halved(classifier.outputs["output"])}
    assert classifier.judge(outputs, "highp").status == "ok"
    assert classifier.judge(outputs, "fp32").status == "wrong"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return reference_of(small_network(), tmp_path_factory.mktemp("small"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda y: y * 1.1,
        lambda y: y * (np.arange(6) != 2).reshape(6, 1, 1),
        lambda y: np.roll(y, 1, axis=3),
        lambda y: y[:, :5],
    ],
    ids=["scaled by 10%", "zeroed channel", "shifted a pixel", "other shape"],
)
def test_faults_in_a_small_model_are_wrong(small, damage):
    assert small.judge({"y": damage(small.outputs["y"])}, "f16").status == "wrong"


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(index=st.integers(0, 6 * 8 * 8 - 1), offset=st.floats(0.2, 1e30), sign=st.booleans())
def test_one_bad_element_is_found_and_named(small, index, offset, sign):
    y = halved(small.outputs["y"])
    y.flat[index] += offset if sign else -offset
    accuracy = small.judge({"y": y}, "f16")
    assert accuracy.status == "wrong"
    assert str([int(i) for i in np.unravel_index(index, y.shape)]) in accuracy.reason


def test_overflow_is_wrong_and_its_node_is_named(runner, tmp_path):
    model = Chain(1, 4, 4, 4).then("Mul", 1e3).then("Mul", 1e3).load(tmp_path)
    inputs = model_inputs(model, None)
    outputs = run_on_gpu(runner, model, inputs, VARIANTS[3])
    accuracy = Reference(model, inputs).judge(outputs, "f16")
    assert accuracy.status == "wrong"
    assert accuracy.non_finite == np.sum(~np.isfinite(outputs["y"])) > 0
    assert "'Mul1' reaches" in accuracy.reason


@pytest.mark.parametrize("opset", [7, onnx.defs.onnx_opset_version()])
def test_old_new_and_untidy_files_are_judged(opset, tmp_path):
    chain = small_network()
    chain.nodes[0].name = chain.nodes[1].name
    chain.nodes.append(onnx.helper.make_node("Unused", ["x"], ["unused"], domain="custom"))
    model = chain.load(tmp_path, opset)
    reference = Reference(model, model_inputs(model, None))
    assert reference.judge({"y": halved(reference.outputs["y"])}, "f16").status == "ok"


def test_an_infinite_mask_does_not_stop_the_simulation(tmp_path):
    chain = Chain(16, 4).then("Add", [100, -np.inf, 100, 100]).then("Softmax")
    model = chain.then("Mul", 3).load(tmp_path)
    inputs = model_inputs(model, None)
    powers = np.exp(halved(inputs["x"] + [100, -np.inf, 100, 100]) - 100)
    outputs = {"y": 3 * powers / powers.sum(1, keepdims=True)}
    accuracy = Reference(model, inputs).judge(outputs, "f16")
    assert accuracy.max_rel_error > 2e-3  # more than the rounding of the output alone
    assert accuracy.status == "ok"


def test_a_shape_that_onnxruntime_disputes_is_not_blamed_on_the_gpu(tmp_path):
    model = Chain(1, 4).then("Relu").load(tmp_path)
    model.proto.graph.node[0].op_type = "Transpose"
    with pytest.raises(InputError, match=r"onnxruntime makes it \(4, 1\)"):
        Reference(model, model_inputs(model, None))


def test_a_reference_that_is_not_finite_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="not finite even on the CPU"):
        reference_of(Chain(1, 4).then("Div", 0), tmp_path)


def test_bounds_are_cached_by_model_and_input(tmp_path, monkeypatch):
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "cache"))
    model = small_network().load(tmp_path)
    x, ratios = model_inputs(model, None)["x"], []
    for image, files in (x, 1), (x, 1), (x + 1, 2):
        reference = Reference(model, {"x": image})
        ratios.append(reference.judge({"y": halved(reference.outputs["y"])}, "f16").bound_ratio)
        assert len(list((cache_dir() / "bounds").iterdir())) == files
    assert ratios[0] == ratios[1] != ratios[2]


def test_metrics():
    reference = np.array([[3.0, 4.0], [0.0, 0.0]])
    output = np.array([[4.0, 3.0], [0.0, 0.0]])
    assert metrics.max_rel_error(output, reference) == 0.25
    assert metrics.snr_db(output, reference) == pytest.approx(10 * math.log10(25 / 2))
    assert metrics.cosine(output, reference) == pytest.approx(24 / 25)
    assert metrics.top1_agreement(output, reference) == 0.5
    zeros = np.zeros(1)
    assert (metrics.max_rel_error(zeros, zeros), metrics.cosine(zeros, zeros)) == (0, 1)
    assert math.isnan(metrics.top1_agreement(zeros, zeros))


def test_an_exact_mean_of_a_huge_image_is_not_blamed_for_the_references_error(tmp_path):
    model = Chain(1, 1, 4000, 2000).then("Relu").then("GlobalAveragePool").load(tmp_path)
    inputs = model_inputs(model, None)
    (image,), (port,) = inputs.values(), model.outputs
    exact = np.float32(np.maximum(image, 0).mean((2, 3), dtype="f8", keepdims=True))
    reference = Reference(model, inputs)
    assert reference.judge({port.name: exact}, "fp32").status == "ok"
    assert reference.judge({port.name: exact * 1.001}, "fp32").status == "wrong"
