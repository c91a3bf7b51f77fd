"""The judge on integers, booleans and masks: a flip within rounding is explained, no other is."""

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

from backend.errors import InputError
from backend.onnx_import import model_from_proto
from harness.accuracy import Reference
from harness.models import model_inputs
from tests.harness.accuracy.judged_models import VARIANTS, kernel, run_on_gpu

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "w": kernel(RANDOM, 6, 16, 1, 1),
    "table": RANDOM.standard_normal((500, 8)),
    **{"one": 1, "limit": 0.3, "lowest": np.finfo("f4").min, "levels": 100},
}
IMAGE = "float[1,16,100,100] x"
# With the type of the output.
ENDINGS = {
    "argmax": ("int64", "y = ArgMax<axis=1>(c)"),
    "threshold": ("bool", "y = Greater(c, limit)"),
    "pixels": ("uint8", "s = Sigmoid(c) t = Mul(s, levels) y = Cast<to=2>(t)"),
    "gate": ("float", "g = Greater(c, limit) y = Where(g, c, levels)"),
    "steps": ("float", "t = Mul(c, levels) y = Floor(t)"),
}
ATTENTION = """
    e = Gather(table, ids) t = Transpose<perm=[0,2,1]>(e) s = MatMul(e, t)
    m = Cast<to=1>(mask) hidden = Sub(one, m) bias = Mul(hidden, lowest)
    a = Add(s, bias) p = Softmax(a) y = MatMul(p, e)"""


def model_of(inputs, output, body):
    proto = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> g ({inputs}) => ({output}[] y) {{ {body} }}'
    )
    proto.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value, "f4"), name)
        for name, value in WEIGHTS.items()
        if any(name in node.input for node in proto.graph.node)
    )
    return model_from_proto(proto, "model")


def ending(name):
    model = model_of(IMAGE, ENDINGS[name][0], f"c = Conv(x, w) {ENDINGS[name][1]}")
    inputs = model_inputs(model, None)
    return model, inputs, Reference(model, inputs)


@pytest.fixture(scope="module")
def attention():
    return model_of("int64[1,12] ids, int64[1,12] mask", "float", ATTENTION)


@pytest.mark.parametrize("name", ENDINGS)
def test_real_flips_are_explained_and_others_are_wrong(name, runner):
    model, inputs, reference = ending(name)
    expected, outputs = reference.outputs["y"], run_on_gpu(runner, model, inputs, VARIANTS[-1])
    assert np.any(np.abs(outputs["y"].astype(float) - expected) >= 1)
    assert reference.judge(outputs, "f16").status != "wrong"
    assert reference.judge(outputs, "fp32").status == "wrong"
    shifted = expected.copy()
    shifted[..., 0] = expected[..., 1]
    assert reference.judge({"y": shifted}, "f16").status == "wrong"


def test_a_near_tie_may_flip_even_in_fp32():
    model = model_of("float[1,16,1,1] x", "int64", "c = Conv(x, w) y = ArgMax<axis=1>(c)")
    scores = np.array([0, 0, 1, 0, 1, 0.9])
    x = np.linalg.lstsq(WEIGHTS["w"].astype("f4").reshape(6, 16), scores)[0]
    reference = Reference(model, {"x": x.astype("f4").reshape(1, 16, 1, 1)})
    other = reference.judge({"y": 6 - reference.outputs["y"]}, "fp32")
    assert (other.status, other.top1_agreement) == ("imprecise", 0)
    assert "1 of the 1 values of 'y' flip within rounding" in other.reason


def test_exact_integers_must_be_equal_in_any_precision():
    model = model_of("int64[2] n", "int64", "y = Mul(n, n)")
    reference = Reference(model, {"n": np.array([3, 9000])})
    assert reference.judge({"y": np.array([9, 81_000_001])}, "mediump").status == "wrong"


@pytest.mark.parametrize("variant", VARIANTS[::3], ids=lambda variant: variant.precision)
def test_a_mask_does_not_blunt_the_judge(attention, runner, variant):
    inputs = model_inputs(attention, None)
    reference, outputs = (
        Reference(attention, inputs),
        run_on_gpu(runner, attention, inputs, variant),
    )
    assert reference.judge(outputs, variant.precision).status == "ok"
    assert reference.judge({"y": outputs["y"] + 0.5}, variant.precision).status == "wrong"


def test_generated_tokens_span_their_table_and_masks_have_padding(attention):
    inputs = model_inputs(attention, None)
    assert 0 <= inputs["ids"].min() < 100 < 400 < inputs["ids"].max() < 500
    assert inputs["mask"].tolist() == [[1] * 9 + [0] * 3]


def test_integers_past_32_bits_are_refused(attention, tmp_path):
    np.savez(tmp_path / "in.npz", ids=np.full((1, 12), 2**31), mask=np.ones((1, 12), bool))
    with pytest.raises(InputError, match=r"'ids' .* holds 2147483648.* 32 bits"):
        model_inputs(attention, tmp_path / "in.npz")
