"""Generated inputs exercise the model, and outputs that say nothing are not called checked."""

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from backend.onnx_import import model_from_proto
from harness.accuracy import Reference
from harness.session.output_check import OutputCheck
from harness.support.arrays import arrays_hash
from harness.workloads.seeded import seeded_inputs
from tests.harness.accuracy.judged_models import Chain

PADDED = [[1] * 48 + [0] * 16]
TABLE = np.random.default_rng(1).standard_normal((300, 4)).astype("f4")


def model_of(inputs, body, outputs="float[] y", **weights):
    proto = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> g ({inputs}) => ({outputs}) {{ {body} }}'
    )
    for output in proto.graph.output:
        output.type.tensor_type.ClearField("shape")
    for name, value in weights.items():
        proto.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model_from_proto(proto, "g")


def integers(body, **weights):
    return seeded_inputs(model_of("int64[1,64] n", body, **weights))[0]["n"]


def verdict(reference, outputs, precision, budget=None):
    check = OutputCheck(reference, precision, budget)
    check.see(outputs)
    return check.columns()


def test_a_one_hot_code_gets_the_values_that_it_knows():
    body = "u = Unsqueeze(n, last) e = Equal(u, codes) f = Cast<to=1>(e) y = MatMul(f, table)"
    n = integers(body, last=[2], codes=np.arange(1000, 1300), table=TABLE)
    assert 1000 <= n.min() < 1050 < 1250 < n.max() < 1300


def test_integers_that_are_computed_with_are_bytes():
    n = integers("f = Cast<to=1>(n) y = Div(f, most)", most=np.float32(255))
    assert 0 <= n.min() < 30 < 225 < n.max() < 256


@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(offset=st.integers(-500, 250))
def test_a_shifted_index_spans_its_table(offset):
    body = "i = Add(n, offset) y = Gather(table, i)"
    rows = integers(body, offset=offset, table=TABLE) + offset
    assert 0 <= rows.min() < rows.max() < 300
    assert len(np.unique(rows)) > 25


def test_a_length_leaves_a_quarter_of_padding():
    body = "k = Less(places, n) f = Cast<to=1>(k) y = Mul(f, x)"
    model = model_of("float[64] x, int64[1] n", body, places=np.arange(64))
    assert seeded_inputs(model)[0]["n"].tolist() == [48]


@pytest.mark.parametrize(
    "body",
    [
        "f = Cast<to=1>(n) y = Mul(f, x)",
        "f = Cast<to=1>(n) g = Sub(one, f) y = Add(g, x)",
        "b = Cast<to=9>(n) y = Where(b, x, one)",
    ],
)
def test_a_mask_is_known_by_its_use(body):
    model = model_of("float[1,64] x, int64[1,64] n", body, one=np.float32(1))
    assert seeded_inputs(model)[0]["n"].tolist() == PADDED


def test_integers_that_the_model_cannot_take_give_way_to_ones_and_zeros():
    assert (
        integers("i = Mul(n, step) y = Gather(table, i)", step=99, table=TABLE).tolist() == PADDED
    )


def test_inputs_that_work_keep_the_hash_of_the_first_release():
    body = "e = Gather(table, ids) p = Cast<to=1>(pixels) a = Add(e, p) y = Add(a, x)"
    model = model_of("int64[8] ids, uint8[8,4] pixels, float[8,4] x", body, table=TABLE)
    assert arrays_hash(seeded_inputs(model)[0]).startswith("2b7e9f6f86e8fce3")


def test_a_detector_gets_something_to_detect(tmp_path):
    """It fires on a bright area of 5x5, which noise never has."""
    area = np.full((1, 1, 5, 5), 4 / 5)
    chain = Chain(1, 1, 32, 32).then("Conv", area, [-20]).then("Mul", 3).then("Sigmoid")
    _, reference = seeded_inputs(chain.load(tmp_path))
    assert verdict(reference, reference.outputs, "mediump")["status"] == "ok"
    assert verdict(reference, {"y": 0 * reference.outputs["y"]}, "mediump")["status"] == "wrong"


def test_outputs_that_no_input_moves_are_unchecked_where_zeros_would_pass(bench, tmp_path):
    model = Chain(1, 64).then("Tanh").then("Add", 2).then("Mul", 1e-6).load(tmp_path)
    done = bench("run", model.path, "--precision", "fp32,mediump", "--quick", "--json")
    single, half = done.json["results"]
    assert (single["status"], half["status"]) == ("ok", "unchecked")
    assert "a constant answer would pass" in half["reason"]
    assert "--input" in half["reason"]


def test_silence_hides_no_other_verdict():
    body = "y = Relu(x) z = Mul(x, small)"
    model = model_of("float[64] x", body, "float[] y, float[] z", small=np.float32(1e-6))
    _, reference = seeded_inputs(model)
    y, z = reference.outputs["y"], reference.outputs["z"]
    assert verdict(reference, {"y": y, "z": 1.01 * z}, "mediump")["status"] == "unchecked"
    assert verdict(reference, {"y": y, "z": 1.01 * z}, "mediump", 1e-3)["status"] == "imprecise"
    assert verdict(reference, {"y": y + 1, "z": z}, "mediump")["status"] == "wrong"


def test_an_exact_answer_that_is_constant_says_nothing():
    reference = Reference(model_of("float[8] x", "y = Relu(x)"), {"x": np.full(8, -1, "f4")})
    assert verdict(reference, reference.outputs, "fp32")["status"] == "unchecked"


def test_under_a_wide_bound_only_a_near_answer_says_something():
    """In half precision the first sum may lose all of x."""
    body = "s = Add(x, large) y = Sub(s, large)"
    _, reference = seeded_inputs(model_of("float[64] x", body, large=np.float32(9000)))
    y = reference.outputs["y"]
    assert verdict(reference, {"y": 1.01 * y}, "mediump")["status"] == "ok"
    assert verdict(reference, {"y": 0 * y}, "mediump")["status"] == "unchecked"
