"""Each translation runs on the backend, and must give what LiteRT's interpreter does."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from backend.planning.planner import make_plan
from backend.tflite import translate_tflite
from backend.tflite.codes import OPERATORS
from backend.tflite.operators import TRANSLATIONS
from tests.backend.graphs import variant
from tests.backend.tflite.cases import CASES, INT, STEP_2
from tests.backend.tflite.files import Net, classifier
from tests.backend.tflite.running import assert_agrees, load


@pytest.mark.parametrize("name", CASES)
def test_a_translation_computes_what_litert_does(engine, name):
    CASES[name](net := Net())
    assert_agrees(engine, net, net.interpret())


def test_every_builtin_operator_has_a_case():
    net = Net()
    for add in CASES.values():
        add(net)
    tested = {OPERATORS[code.builtinCode] for code in net.model.operatorCodes}
    assert set(TRANSLATIONS) & set(OPERATORS) <= tested


def test_a_composite_runs_as_its_subgraph(engine):
    net = Net()
    x = net.op("STABLEHLO_COMPOSITE", net.input(2, 3), (3,), out={"shape": (2, 3)})
    call = net.graph.operators[-1]
    call.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    call.builtinOptions2 = schema.StableHLOCompositeOptionsT("odml.gate", 1, [])
    net.op("TANH", x)
    net.new_subgraph()
    net.op("MUL", net.op("LOGISTIC", net.input(2, 3)), net.input(3), fusedActivationFunction=0)
    del net.feeds[1:]
    assert_agrees(engine, net, net.interpret())
    assert "MUL_0.1/Mul" in {node.name for node in translate_tflite(net.content()).graph.node}


def test_dynamic_sizes_follow_the_given_shape(engine):
    def build(*shape):
        net = Net()
        x = net.op("CONV_2D", net.input(*shape, 3, name="x"), (4, 3, 3, 3), (4,), **STEP_2)
        x = net.op("MAX_POOL_2D", x, filterWidth=3, filterHeight=3, **STEP_2)
        sizes = net.op("SLICE", net.op("SHAPE", x, out=INT, outType=2), [1], [2], out=INT)
        x = net.op("RESIZE_NEAREST_NEIGHBOR", x, net.op("MUL", sizes, 2, out=INT), alignCorners=0)
        net.op("RESHAPE", x, [-1, 4])
        return net, net.interpret()

    (net, _), (large, expected) = build(1, 4, 4), build(2, 9, 14)
    for tensor, other in zip(net.graph.tensors, large.graph.tensors, strict=True):
        pairs = zip(tensor.shape, other.shape, strict=True)
        tensor.shapeSignature = [a if a == b else -1 for a, b in pairs]
    for buffer, other in zip(net.model.buffers, large.model.buffers, strict=True):
        buffer.data = other.data
    net.feeds = large.feeds
    assert_agrees(engine, net, expected, {"x": (2, 9, 14, 3)})


def test_weights_in_blocks_have_a_scale_for_each(engine):
    net, scales = Net(), np.array([[1, 2], [3, 4], [5, 6]], np.float16) / 8
    codes = net.chance.integers(-8, 8, (3, 64))
    nibbles = (codes.ravel() & 15).astype(np.uint8)
    blocks = schema.BlockwiseQuantizationT(net.constant(scales).index, -1, 32)
    found = schema.QuantizationParametersT(detailsType=2, details=blocks)
    weights = net.tensor(
        (3, 64), "int4", data=nibbles[::2] | nibbles[1::2] << 4, quantization=found
    )
    net.op("FULLY_CONNECTED", net.input(2, 64), weights, None, out={"shape": (2, 3)})
    assert_agrees(engine, net, [net.feeds[0] @ (codes * scales.repeat(32, 1)).astype("f4").T])


def test_an_image_model_moves_nothing_between_its_ports(engine):
    plan = make_plan(load(classifier()), variant(gpu=engine.gpu))
    assert [layer.kernel for layer in plan.layers][:3] == ["pack", "conv", "mean"]
    assert "CONV_2D_2/Conv" in plan.layers[1].nodes


def test_shared_weights_are_stored_once_and_an_output_may_have_an_inputs_name(engine):
    net = Net()
    x, weights = net.input(1, 40), net.constant((40, 40))
    for _ in range(3):
        x = net.op("FULLY_CONNECTED", x, weights, None, keepNumDims=False)
    net.sign("step", ["state"], ["state"])
    assert_agrees(engine, net, net.interpret())
    assert [port.name for port in load(net).outputs] == ["state_out"]
    assert len(translate_tflite(net.content()).graph.initializer) == 1
