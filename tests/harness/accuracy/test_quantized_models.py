"""A code that rounds the other way is no fault, and what goes beyond that is."""

import numpy as np
import pytest
from onnx import helper

from backend.onnx_import import load_model
from benchmarks.planted_faults import ZERO, stepped, stored
from harness.accuracy import Reference
from harness.models import model_inputs
from tests.harness.datasets.classifiers import save_graph
from tests.harness.runtimes.programs import describe

RUN = ("--device", "host", "--quick", "--json")
IMAGE, MIDDLE = (1, 4, 8, 8), "dst.channels == 12"
FAULTS = (
    stored("texel", f"{MIDDLE} && slice == 1 && pixel == 9", ZERO),
    stored("channel", f"{MIDDLE} && slice == 2", "value.y = real(0)"),
    stepped("zero_point", MIDDLE, "value += real(dst_levels.x)"),
    stored("scale", MIDDLE, "value *= real(1 + 2.0 / 127)"),
)


def save_convolutions(path, widths=(8, 12, 4)):
    """QLinearConv nodes from uint8 to uint8. Each keeps the spread of its input."""
    random, nodes, depth = np.random.default_rng(0), [], IMAGE[1]
    weights = {"s": np.float32(0.03), "z": np.uint8(128), "none": np.int8(0)}
    for index, width in enumerate(widths):
        weights[f"w{index}"] = random.integers(-60, 61, (width, depth, 1, 1), np.int8)
        weights[f"s{index}"] = np.float32(0.9 / 35 / np.sqrt(depth))
        inputs = [f"t{index}", "s", "z", f"w{index}", f"s{index}", "none", "s", "z"]
        nodes.append(helper.make_node("QLinearConv", inputs, [f"t{index + 1}"], f"conv{index}"))
        depth = width
    output = {f"t{len(widths)}": ("uint8", (1, depth, *IMAGE[2:]))}
    return save_graph(path, nodes, {"t0": ("uint8", IMAGE)}, output, **weights)


def reference_of(path):
    model = load_model(path)
    return Reference(model, model_inputs(model, None))


def moved(reference, steps):
    """But not at the ends of the range, which most values there lie far beyond."""
    return {
        name: np.clip(codes.astype(int) + steps * (codes > 0), 0, 255).astype(np.uint8)
        for name, codes in reference.outputs.items()
    }


def test_faults_of_a_step_or_two_are_wrong_and_name_their_layer(bench, tmp_path):
    shaders = ",".join(["builtin", *(str(fault.plant(tmp_path)) for fault in FAULTS)])
    model = save_convolutions(tmp_path / "m.onnx")
    outcome = bench("run", model, *RUN, "--precision=int8,f16", f"--shaders={shaders}", expect=1)
    rows = outcome.json["results"]
    assert len(rows) == 2 * (1 + len(FAULTS))
    for row in rows:
        faulty = row["shaders"] != "builtin"
        assert row["status"] == ("wrong" if faulty else "ok"), row
        assert row["wrong_layer"] == "conv1" * faulty


@pytest.mark.parametrize("precision", ["fp32", "int8", "mediump"])
def test_a_last_rounding_explains_one_step_and_no_more(tmp_path, precision):
    reference = reference_of(save_convolutions(tmp_path / "m.onnx", [8]))
    accuracy = reference.judge(moved(reference, 1), precision)
    assert accuracy.status == "ok"
    # They are amounts, which count from their zero point.
    assert (reference.labels, accuracy.max_rel_error) == (set(), 1 / 128)
    assert reference.judge(moved(reference, 2), precision).status == "wrong"


def test_inner_roundings_explain_a_few_steps_but_not_an_offset(tmp_path):
    reference = reference_of(save_convolutions(tmp_path / "m.onnx"))
    assert reference.judge(moved(reference, 2), "fp32").status == "ok"
    assert reference.judge(moved(reference, 12), "fp32").status == "wrong"
    assert np.abs(reference.exact_outputs["t3"] - reference.outputs["t3"].astype(int)).max() <= 1


def test_an_outside_runtime_in_int8_may_round_the_other_way(bench, tmp_path):
    model = save_convolutions(tmp_path / "m.onnx", [8])
    reference, runtimes = reference_of(model), []
    for steps in (1, 3):
        moved(reference, steps)["t1"].tofile(answer := tmp_path / f"{steps}.bin")
        script = f"cp {answer} out.bin; echo took 1 ms"
        keys = {"precision": "int8", "outputs": "out.bin"}
        runtimes.append(str(describe(tmp_path, f"off{steps}", script, **keys)))
    options = "--precision=int8", f"--runtime={','.join(runtimes)}"
    rows = bench("run", model, *RUN, *options, expect=1).json["results"]
    assert [row["status"] for row in rows] == ["ok", "wrong"]


def test_a_dataset_scores_codes(bench, tmp_path):
    nodes = [helper.make_node("QuantizeLinear", ["x", "s", "z"], ["y"])]
    ports = {"x": ("float32", (1, 8))}, {"y": ("int8", (1, 8))}
    model = save_graph(tmp_path / "m.onnx", nodes, *ports, s=np.float32(0.1), z=np.int8(-128))
    np.savez(tmp_path / "set.npz", x=20 * np.eye(8)[:4], labels=[0, 1, 2, 7])
    (row,) = bench("run", model, *RUN, "--dataset=set.npz", "--precision=fp32").json["results"]
    assert (row["status"], row["top1"], row["flips"]) == ("ok", 3 / 4, 0)


def test_int8_is_a_default_only_for_a_model_with_integer_layers(bench, tmp_path):
    rows = bench("run", save_convolutions(tmp_path / "m.onnx", [8]), *RUN).json["results"]
    assert {row["precision"]: row["status"] for row in rows}["int8"] == "ok"
    ports = ({name: ("float32", IMAGE)} for name in "xy")
    floats = save_graph(tmp_path / "f.onnx", [helper.make_node("Relu", ["x"], ["y"])], *ports)
    assert "int8" not in [row["precision"] for row in bench("run", floats, *RUN).json["results"]]
    _, row = bench("run", floats, *RUN, "--precision=fp32,int8").json["results"]
    assert row["status"] == "unsupported"
    assert "quantized inputs and weights" in row["reason"]
