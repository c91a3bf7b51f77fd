"""An integer that lives in a GPU buffer, and changes under commands that were recorded once."""

from dataclasses import replace

import numpy as np
import onnx.parser
import pytest

from backend.gpu import ANY_GPU
from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan
from backend.recipe import Recipe

X = np.random.default_rng(0).integers(-99, 99, (8, 64, 124)).astype(np.float32)
ADD = "f = Cast<to=1>(n) y = Add(x, f)"
# The second input, how the graph gets n from it, and that input for a given n.
SOURCES = {
    "host": ("int64 n", "", lambda n: {"n": np.array(n, np.int64)}),
    "shader": (
        "float[32] scores",
        "n = ArgMax<keepdims=0>(scores)",
        lambda n: {"scores": np.eye(32, dtype=np.float32)[n]},
    ),
}


@pytest.mark.parametrize(
    ("source", "variant"),
    [
        ("host", Recipe(ANY_GPU, "fp32", "texture", 32, "optimal")),
        ("host", Recipe(ANY_GPU, "highp")),
        ("shader", Recipe(ANY_GPU, "highp", "texture", 32, "optimal")),
    ],
)
def test_one_recording_adds_each_new_value(start, log, source, variant):
    port, making, given = SOURCES[source]
    text = f"g (float[8,64,124] x, {port}) => (float[8,64,124] y) {{ {making} {ADD} }}"
    proto = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {text}')
    with start("adreno740") as runner:
        plan = make_plan(model_from_proto(proto, "add"), replace(variant, gpu=runner.probe()))
        loaded = runner.load(plan, {"x": X, **given(0)})
        for n in (2, 12, 22):
            loaded.set_inputs({"x": X, **given(n)})
            (outputs,) = loaded.run(1).outputs
            assert np.array_equal(outputs["y"], X + n)
    assert log.read_text() == ""


def test_ports_of_single_bytes_need_not_fill_their_buffers(start, log):
    text = "g (bool[3] x) => (bool[3] y) { y = Not(x) }"
    proto = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {text}')
    with start() as runner:
        plan = make_plan(
            model_from_proto(proto, "not"), replace(Recipe(ANY_GPU, "fp32"), gpu=runner.probe())
        )
        loaded = runner.load(plan, {"x": np.zeros(3, bool)})
        loaded.set_inputs({"x": np.array([True, False, True])})
        assert loaded.run(1).outputs[0]["y"].tolist() == [False, True, False]
    assert log.read_text() == ""
