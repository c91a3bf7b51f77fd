"""Branches, cuts, and what a refusal says."""

import shlex

import numpy as np
import onnx
import onnx.parser
import pytest

from backend.errors import InputError
from backend.onnx_import import load_model
from tests.backend.graphs import save_model

QUICKLY = ("--device=host", "--precision=fp32", "--storage=buffer", "--quick", "--json")
# Both inner Ifs, and the graph after them, have a tensor named t.
SWITCHED = """(float[1,N] x, int64 rate) => (float[1,M] y) {
  fast = Constant<value_int=16000>()  is_fast = Equal(rate, fast)
  a = If(is_fast) <
    then_branch = g () => (float[] b) <float k = {3}> {
      size = Size(x)  four = Constant<value_int=4>()  is_short = Less(size, four)
      b = If(is_short) <
        then_branch = g () => (float[] t) { t = custom.Blur(x) },
        else_branch = g () => (float[] t) { t = Mul(x, k) }> },
    else_branch = g () => (float[] t) { t = Concat<axis=1>(x, x) }>
  t = Tanh(a)  y = Add(t, a)
}"""
DETECTOR = (
    "h = Conv(x, w); r = Reshape(h, rows); boxes = Relu(r); g = Conv(x, w2); "
    "flat = Reshape(g, classes); scores = Sigmoid(flat); a = Gather<axis=1>(scores, first); "
    "b = Gather<axis=1>(scores, second); m = NonMaxSuppression(boxes, a); "
    "n = NonMaxSuppression(boxes, b); y = Concat<axis=0>(m, n)"
)


@pytest.fixture
def switched(tmp_path):
    text = f'<ir_version: 9, opset_import: ["" : 18, "custom" : 1]> switched {SWITCHED}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "switched.onnx")
    return tmp_path / "switched.onnx"


@pytest.fixture
def detector(tmp_path):
    sizes = {"rows": [1, 16, 4], "classes": [1, 2, 16], "first": [0], "second": [1]}
    weights = {"w": (4, 3, 1, 1), "w2": (2, 3, 1, 1)}
    return save_model(tmp_path / "detector.onnx", DETECTOR, x=(1, 3, 4, 4), **weights, **sizes)


def test_a_given_input_chooses_the_branch(bench, switched, tmp_path):
    x, hashes = np.linspace(-1, 1, 5, dtype=np.float32)[None], set()
    for rate, a in ((16000, 3 * x), (8000, np.hstack([x, x]))):
        np.savez(tmp_path / "in.npz", x=x, rate=rate)
        saved = tmp_path / str(rate)
        done = bench(
            "run", switched, "--input", tmp_path / "in.npz", "--save-outputs", saved, *QUICKLY
        )
        (row,) = done.json["results"]
        assert (row["status"], row["layers_checked"]) == ("ok", True)
        assert np.allclose(np.load(next(saved.rglob("*.npz")))["y"], np.tanh(a) + a, atol=1e-5)
        hashes.add(row["model_hash"])
    assert len(hashes) == 2


def test_a_given_input_fixes_a_range(bench, tmp_path):
    body = "n = Cast<to=7>(x2); r = Range(zero, n, one); y = Gather(x, r)"
    path = save_model(tmp_path / "m.onnx", body, x=(9, 4), x2=(), zero=0, one=1)
    assert "depends on x2. Give that with --input" in bench("run", path, expect=2).stderr
    np.savez(tmp_path / "in.npz", x=np.arange(36.0).reshape(9, 4), x2=5.0)
    given = ("--input", tmp_path / "in.npz", "--save-outputs", tmp_path / "out")
    assert bench("run", path, *given, *QUICKLY).json["results"][0]["status"] == "ok"
    assert np.load(next((tmp_path / "out").rglob("*.npz")))["y"].shape == (5, 4)


def test_a_dataset_cannot_ask_for_the_other_branch(bench, switched, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((1, 5)), rate=16000)
    np.savez(tmp_path / "set.npz", x=np.ones((2, 5)), rate=[16000, 8000], labels=[0, 1])
    files = ("--input", tmp_path / "in.npz", "--dataset", tmp_path / "set.npz")
    assert "'rate' chooses a branch" in bench("run", switched, *files, expect=2).stderr


def test_a_refusal_has_the_ops_of_subgraphs_then_all_that_is_missing(switched):
    with pytest.raises(InputError) as refused:
        load_model(switched)
    assert str(refused.value).splitlines()[1:] == [
        "  1 custom.Blur, at Blur:t",
        "Its input x has the dynamic shape 1 x N. Give each N with --shape x=1xN",
        "A branch or a size in it depends on rate. Give that with --input FILE.npz",
    ]


def test_a_refusal_counts_ops_by_type_in_15_lines(bench, tmp_path):
    body = "; ".join(f"y{n} = custom.Op{min(n, 30)}(x)" for n in range(200))
    path = save_model(tmp_path / "m.onnx", body, x=(1, "a"), x2=(1, "b", 3))
    lines = bench("run", path, expect=2).stderr.splitlines()
    assert len(lines) <= 15
    assert lines[1].strip() == "170 custom.Op30, first at make_y30"
    assert lines[-1].endswith("--shape x=1xN --shape x2=1xNx3")


def test_a_bad_shape_is_not_an_unsupported_op(bench, tmp_path):
    path = save_model(tmp_path / "m.onnx", "y = MatMul(x, w)", x=(1, "a"), w=(4, 2))
    said = bench("run", path, "--shape=x=1x5", expect=2).stderr
    assert "make_y (MatMul) is not valid for 1x5 and 4x2" in said
    assert "unsupported" not in said


def test_the_refusal_of_a_tail_gives_a_command_that_runs(bench, detector, tmp_path):
    np.savez(tmp_path / "in.npz", np.random.default_rng(0).random((1, 3, 4, 4)))  # named arr_0
    said = bench("run", detector, "--input", tmp_path / "in.npz", expect=2).stderr
    _, *command = shlex.split(said.splitlines()[-1])
    assert command[-4:] == ["--outputs", "boxes", "--outputs", "scores"]
    (row,) = bench(*command, *QUICKLY).json["results"]
    assert (row["model"], row["status"]) == ("detector@boxes+scores", "ok")


def test_each_cut_is_a_model_of_its_own(detector):
    boxes, scores = (load_model(detector, outputs=[name]) for name in ("boxes", "scores"))
    assert boxes.sha256 != scores.sha256
    assert {tensor.name for tensor in boxes.proto.graph.initializer} == {"w", "rows"}
    onnx.checker.check_model(boxes.proto)
    with pytest.raises(InputError, match="no tensor named 'boxs'. Did you mean 'boxes'"):  # noqa: RUF043
        load_model(detector, outputs=["boxs"])
    with pytest.raises(InputError, match="That node makes 'boxes'"):
        load_model(detector, outputs=["make_boxes"])


def test_an_ort_file_is_recognised(bench, tmp_path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "m.ort")
    path = save_model(tmp_path / "m.onnx", "y = Relu(x)", x=(1, 4))
    onnxruntime.InferenceSession(path, options)
    assert ".ort format" in bench("run", tmp_path / "m.ort", expect=2).stderr


def test_celu_keeps_a_scalar_a_scalar(bench, tmp_path):
    path = save_model(tmp_path / "m.onnx", "y1 = Celu(x); y2 = Add(y1, x)", x=())
    assert bench("run", path, *QUICKLY).json["results"][0]["status"] == "ok"
