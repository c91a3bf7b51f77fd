"""Wide values, mixed precision, the safety switches, and looking inside a plan."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan, plan_shaders
from backend.planning.readouts import exposing
from tests.backend.cases import CASES
from tests.backend.graphs import reference, variant


@pytest.mark.parametrize("storage", ["buffer", "texture"])
def test_a_written_out_norm_survives_large_activations_in_half(engine, storage):
    model = engine.load(
        "m = ReduceMean(x, last); d = Sub(x, m); s = Pow(d, two); v = ReduceMean(s, last); "
        "e = Add(v, tiny); r = Sqrt(e); n = Div(d, r); y = MatMul(n, w)",
        **{"x": (1, 3, 20), "last": [-1], "two": 2.0, "tiny": 1e-12, "w": (20, 4)},
    )
    chosen = variant("f16", storage)
    engine.check(model, chosen, scale=2000)
    unfused = replace(chosen, gpu=engine.gpu, fuse=False)
    engine.check(model, unfused, scale=2000)
    precisions = {s.kernel: s.precision for s in plan_shaders(model, unfused)}
    assert precisions["conv"] == "f16"  # the wide part ends with the norm


def test_a_computed_mask_survives_half(engine):
    model = engine.load(
        "k = Greater(x2, x3); f = Cast<to=1>(k); h = Mul(f, huge); a = Add(x, h); y = Softmax(a)",
        **{"x": (4, 9), "x2": (9,), "x3": (9,), "huge": -3.4e38},
    )
    engine.check(model, variant("f16", "texture"))


def test_precise_nodes_carry_what_half_cannot(engine):
    big = np.full((4, 4, 1, 1), 1e4)
    model = engine.load(
        "a = Conv(x, up); y = Conv(a, down)", x=(1, 4, 3, 3), up=big, down=0.01 / big
    )
    with pytest.raises(AssertionError):
        engine.check(model, variant("f16"), scale=10)
    engine.check(model, variant("f16", precise=frozenset({"make_a", "make_y"})), scale=10)


def test_safety_switches_change_the_plan_and_not_the_result(engine):
    body, tensors = CASES["residual made later"]
    chosen = variant(fuse=False, full_barriers=True)
    plan = engine.check(engine.load(body, **tensors), chosen)
    assert [layer.nodes for layer in plan.layers[1:-1]] == [("make_c",), ("make_t",), ("make_y",)]
    assert all(dispatch.barrier for dispatch in plan.dispatches[1:])


def test_exposing_gives_each_layers_value_and_moves_nothing(engine, every_kernel):
    recipe, inputs = (
        variant(gpu=engine.gpu),
        {t.name: np.ones(t.shape, t.dtype) for t in every_kernel.inputs},
    )
    plain = make_plan(every_kernel, recipe)
    plan = exposing(plain, {layer.output for layer in plain.layers})
    assert plan.layers == plain.layers
    assert plan.resources[0] == plain.resources[0]  # the activations' memory
    (outputs,) = engine.runner.load(plan, inputs).run(1).outputs
    assert set(outputs) == {layer.output for layer in plan.layers} - {None}

    proto = onnx.ModelProto()
    proto.CopyFrom(every_kernel.proto)
    del proto.graph.output[:]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs if name[0] != "x")
    for name, expected in reference(model_from_proto(proto, "inside"), inputs).items():
        np.testing.assert_allclose(outputs[name], expected, rtol=1e-4, atol=1e-5)
