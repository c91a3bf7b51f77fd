"""--dataset: every sample counts toward the status."""

import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.compiling.shader_sources import read_sources
from harness.accuracy import Reference
from harness.datasets import Dataset
from harness.datasets.task import Task
from harness.session.dataset_check import judged_score
from harness.session.output_check import OutputCheck
from tests.harness.datasets.classifiers import passing

X = np.random.default_rng(0).standard_normal((200, 8)).astype("f4")


def judged(folder, x, precision, infer, batch=1):
    np.savez(folder / "set.npz", x=x, labels=x.argmax(1))
    task = Task(Dataset(folder / "set.npz"), passing(folder, batch=batch))
    check = OutputCheck(Reference(task.model, task.first_inputs), precision, None)
    check.see({"y": infer(task.first_inputs["x"])})
    score, _ = judged_score(task, check, lambda inputs: {"y": infer(inputs["x"])}, lambda _: None)
    return check.columns() | score


def in_half(x):
    return x.astype("f2").astype("f4")


def test_a_kernel_that_clips_only_later_samples_is_wrong(bench, tmp_path):
    source, stored = (
        read_sources()["epilogue.glsl"].text.decode(),
        "store_texel(pixel, slice, value)",
    )
    assert stored in source
    (tmp_path / "clip").mkdir()
    clipped = source.replace(stored, "store_texel(pixel, slice, min(value, real(6)))")
    (tmp_path / "clip/epilogue.glsl").write_text(clipped)
    x = np.concatenate([X[:1], 10 * X[1:]])
    np.savez(tmp_path / "set.npz", x=x, labels=x.argmax(1))
    options = ("--dataset", "set.npz", "--precision", "fp32", "--shaders", "builtin,clip")
    done = bench("run", passing(tmp_path).path, *options, "--quick", "--json", expect=1)
    healthy, broken = done.json["results"]
    assert (healthy["status"], broken["status"]) == ("ok", "wrong")
    assert "beyond chance; on sample " in broken["reason"]
    _, *arguments = shlex.split(broken["diagnose"])
    assert "Gemm" in bench(*arguments, "--no-workaround", "--no-reproducer", expect=1).text


def test_a_fault_that_only_a_layer_shows_is_diagnosed_on_the_timed_batch(cli):
    source = read_sources()["epilogue.glsl"].text.decode()
    Path("clip").mkdir()
    clipped = source.replace("texel(pixel, slice, value)", "texel(pixel, slice, min(value, 50.0))")
    Path("clip/epilogue.glsl").write_text(clipped)
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 17]> g (float[1, 8] x) => (float[1, 8] y) '
        "{ wide = MatMul(x, w) least = Min(wide, top) y = Sin(least) }"
    )
    weights = {"w": np.eye(8, dtype="f"), "top": np.full(8, 9, "f")}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, n) for n, v in weights.items())
    onnx.save(model, "net.onnx")
    np.savez("set.npz", x=X[:2] + np.float32([99] + [0] * 7), labels=[0, 1])
    options = ("--dataset", "set.npz", "--precision", "fp32", "--shaders", "clip")
    done = cli("run", "net.onnx", *options, "--device", "host", "--quick", "--json", expect=1)
    (row,) = done.json["results"]
    assert row["max_rel_error"] < 1e-4
    _, *arguments = shlex.split(row["diagnose"])
    assert "MatMul" in cli(*arguments, "--no-workaround", "--no-reproducer", expect=1).text


@settings(derandomize=True, deadline=None, database=None, max_examples=6)
@given(bad=st.integers(4, 199), batch=st.sampled_from([1, 4]))
def test_one_bad_sample_that_flips_nothing_is_found(tmp_path_factory, bad, batch):
    """Beside samples with larger honest errors, both absolute and relative."""
    x = X.copy()
    others = np.setdiff1d(np.arange(4, 200), bad - bad % 4 + np.arange(4))
    x[others[::20]] *= 5000
    x[others[1::20]] *= 1e-7

    def infer(inputs):
        return in_half(inputs) * np.where((inputs == x[bad]).all(1, keepdims=True), 1.2, 1)

    folder = tmp_path_factory.mktemp("set")
    assert judged(folder, x, "highp", in_half, batch)["status"] != "wrong"
    row = judged(folder, x, "highp", infer, batch)
    assert row["status"] == "wrong"
    assert f"sample {bad - bad % batch} of set.npz" in row["reason"]


@pytest.mark.parametrize(("precision", "gap"), [("fp32", 0), ("highp", 1e-4)])
def test_ties_that_all_go_one_way_are_no_fault(tmp_path, precision, gap):
    x = np.abs(X[:30]) + 1
    x[:, 6], x[:, 7] = 9, 9 - gap

    def infer(inputs):
        return inputs + np.spacing(inputs) * (np.arange(8) == 7) + gap * (np.arange(8) == 7)

    row = judged(tmp_path, x, precision, infer)
    assert (row["status"], row["flips_lost"]) == ("ok", 30)


def test_a_blank_first_sample_does_not_leave_the_set_unchecked(tmp_path):
    assert judged(tmp_path, np.concatenate([0 * X[:1], X]), "fp32", np.copy)["status"] == "ok"
