"""Quantized and fused nodes, rewritten to standard ONNX, against onnxruntime on the original."""

from contextlib import suppress

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, helper, numpy_helper

from backend.errors import InputError
from backend.onnx_import import load_model
from backend.onnx_import.rewrites.site import REWRITES
from backend.planning.planner import make_plan
from harness.accuracy.cpu import run_on_cpu, runnable
from tests.backend.graphs import reference, variant

RANDOM = np.random.default_rng(0)
INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def scales(*shape):
    return RANDOM.uniform(0.005, 0.01, shape).astype(np.float32)


def u8(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def i8(*shape):  # of seven bits, since some CPUs' kernels saturate on more
    return RANDOM.integers(-64, 64, shape, np.int8)


def i32(*values):
    return np.array(values, np.int32)


SHARED = {
    **{
        name: np.float32(scale) for name, scale in {"s": 0.021, "t": 0.047, "fine": 1 / 256}.items()
    },
    **{"z": np.uint8(120), "k": np.uint8(131), "none": np.uint8(0), "iz": np.int8(-3)},
}
IMAGE, ROWS, MASK = u8(1, 6, 7, 7), floats(2, 5, 16), i32([1, 1, 1, 0, 0], [1, 1, 1, 1, 0])
CONV = {"x": IMAGE, "w": i8(4, 6, 3, 3), "ws": scales(4), "wz": np.zeros(4, np.int8)}
BIAS = i32(900, -4000, 10, 2500)
LINEAR = {"w": i8(16, 4), "ws": scales(4), "wz": i8(4) // 8, "b": floats(4)}
QKV = {"x": ROWS, "w": floats(16, 48) / 4, "b": floats(48)}
HEADS = {"x": ROWS, "x2": floats(2, 5, 16), "x3": floats(2, 5, 16), "b": floats(48), "xm": MASK}
NORM = {"x": ROWS, "x2": floats(2, 5, 16), "g": floats(16), "h": floats(16), "b": floats(16)}
TOKENS = {"x": i32([3, 1, 4, 1, 5], [9, 2, 6, 5, 3]), "x2": MASK[::-1].copy(), "xm": MASK}
NBITS = {"x": floats(3, 80), "w": u8(64, 3, 16), "ws": scales(64, 3), "b": floats(64)}
DYNAMIC = "q, qs, qz = DynamicQuantizeLinear(x); both = Mul(qs, ws); n = {}(q, w, qz, wz);"
DYNAMIC += "f = Cast<to=1>(n); y = Mul(f, both)"

# `ms.` is com.microsoft. Tensors named x... are inputs, and those named y... outputs.
CASES = [
    ("y = QLinearConv<pads=[1,0,1,0]>(x, s, z, w, ws, wz, t, k, b)", CONV | {"b": BIAS}),
    ("y = QLinearConv<group=2>(x, s, z, w, fine, k, t, k)", {"x": IMAGE, "w": u8(4, 3, 1, 1)}),
    (
        "y = ms.QLinearConv<channels_last=1>(x, s, z, w, ws, wz, t, k)",
        CONV | {"x": u8(1, 5, 5, 6)},
    ),
    ("y = QLinearMatMul(x, s, z, w, ws, wz, t, k)", LINEAR | {"x": u8(2, 3, 16)}),
    ("y = QLinearMatMul(x, s, z, x2, fine, k, t, k)", {"x": u8(2, 3, 8), "x2": u8(2, 8, 5)}),
    ("y = ms.QGemm<alpha=0.5>(x, s, z, w, ws, wz, b, t, k)", LINEAR | {"x": u8(3, 16), "b": BIAS}),
    (
        "y = ms.QGemm<transB=1>(x, s, z, w, ws, wz, b)",
        LINEAR | {"x": u8(3, 16), "w": i8(4, 16), "b": i32(700)},
    ),
    ("y = MatMulInteger(x, w, z, wz)", LINEAR | {"x": u8(3, 16)}),
    ("y = ConvInteger<strides=[2,2]>(x, w, z)", {"x": IMAGE, "w": u8(4, 6, 3, 3)}),
    (DYNAMIC.format("MatMulInteger"), LINEAR | {"x": ROWS}),
    (
        DYNAMIC.format("ConvInteger<pads=[1,1,1,1]>"),
        {"x": floats(1, 6, 5, 5), "w": u8(4, 6, 3, 3), "ws": scales(), "wz": u8()},
    ),
    ("n = Gather(w, x); y = DequantizeLinear(n, s, z)", {"x": TOKENS["x"], "w": u8(600, 8)}),
    ("y = ms.DynamicQuantizeMatMul(x, w, ws, wz, b)", LINEAR | {"x": ROWS}),
    ("y = ms.MatMulIntegerToFloat(x, w, s, ws, z, wz, b)", LINEAR | {"x": u8(3, 16)}),
    ("y = ms.QLinearAdd(x, s, z, x2, t, k, t, z)", {"x": IMAGE, "x2": u8(1, 6, 1, 1)}),
    ("y = ms.QLinearMul(x, s, iz, x2, s, iz, s, iz)", {"x": i8(3, 8), "x2": i8(3, 8)}),
    ("y = ms.QLinearConcat<axis=1>(t, k, x, s, z, x, t, k)", {"x": IMAGE}),
    ("y = ms.QLinearAveragePool<kernel_shape=[3,3],pads=[1,1,1,1]>(x, s, z, t, k)", {"x": IMAGE}),
    ("y = ms.QLinearGlobalAveragePool<channels_last=1>(x, s, z, fine, k)", {"x": IMAGE}),
    ("y = ms.QLinearSigmoid(x, s, z, fine, none)", {"x": IMAGE}),
    ("y = ms.QLinearLeakyRelu<alpha=0.2>(x, s, z, t, k)", {"x": IMAGE}),
    ("y = ms.QLinearSoftmax<opset=13,axis=1>(x, s, z, fine, none)", {"x": IMAGE}),
    ("y = ms.QLinearSoftmax<opset=11,axis=1>(x, t, z, fine, none)", {"x": u8(2, 3, 4)}),
    ("y = ms.QLinearWhere(c, x, s, z, x, t, k, t, z)", {"x": IMAGE, "c": u8(7, 7) > 99}),
    ("q = ms.QuantizeLinear(x, s, z); y = ms.DequantizeLinear(q, s, z)", {"x": ROWS}),
    ('y = ms.MatMulNBits<K=80,N=64,block_size=32>(x, w, ws, "", "", b)', NBITS),
    ("y = ms.MatMulNBits<K=80,N=64,block_size=32>(x, w, ws, wz)", NBITS | {"wz": u8(64, 2)}),
    ("y = ms.MatMulNBits<K=80,N=64,block_size=32>(x, w, ws, f)", NBITS | {"f": floats(64, 3) + 8}),
    ("y = ms.MatMulNBits<K=80,N=64,block_size=32,bits=8>(x, w, ws)", NBITS | {"w": u8(64, 3, 32)}),
    ("y = ms.MatMulNBits<K=80,N=64,block_size=32,bits=2>(x, w, ws)", NBITS | {"w": u8(64, 3, 8)}),
    (
        "y = ms.GatherBlockQuantized<block_size=16>(w, x, ws, wz)",
        {"x": TOKENS["x"], "w": u8(99, 24), "ws": scales(99, 3), "wz": u8(99, 2)},
    ),
    (
        "y = ms.GatherBlockQuantized<block_size=16>(w, x, ws)",
        {"x": TOKENS["x"], "w": (i8(99, 48) // 8).astype(INT4), "ws": scales(99, 3)},
    ),
    ("y = ms.Attention<num_heads=2>(x, w, b, xm)", QKV | {"xm": MASK}),
    ("y = ms.Attention<num_heads=4,scale=0.3>(x, w, b, xm)", QKV | {"xm": i32(3, 5)}),
    ("y = ms.Attention<num_heads=2>(x, w, b, xm)", QKV | {"xm": i32(5, 4, 1, 2)}),
    ("y = ms.Attention<num_heads=2,unidirectional=1>(x, w, b, xm)", QKV | {"xm": MASK}),
    (
        'y = ms.Attention<num_heads=2,qkv_hidden_sizes=[12,12,24]>(x, w, b, "", "", a)',
        QKV | {"a": floats(1, 2, 5, 5)},
    ),
    (
        'y, y2 = ms.Attention<num_heads=2,unidirectional=1>(x, w, b, "", x2)',
        QKV | {"x2": floats(2, 2, 2, 3, 8)},
    ),
    (
        "y = ms.QAttention<num_heads=2>(x, w, b, s, fine, xm, z, iz)",
        QKV | {"x": u8(2, 5, 16), "w": i8(16, 48), "xm": MASK},
    ),
    ("y = ms.MultiHeadAttention<num_heads=2>(x, x2, x3, b, xm)", HEADS),
    (
        "y = ms.MultiHeadAttention<num_heads=2>(x, x2, x3)",
        {"x": ROWS, "x2": floats(2, 2, 7, 8), "x3": floats(2, 2, 7, 8)},
    ),
    (
        "y, y2, y3 = ms.MultiHeadAttention<num_heads=2,unidirectional=1>"
        '(x, x2, x3, "", "", "", p, p)',
        HEADS | {"p": floats(2, 2, 3, 8)},
    ),
    ('y, "", "", y2 = ms.SkipLayerNormalization(x, x2, g, h, b)', NORM),
    ('y, "", "", y2 = ms.SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x2, g)', NORM),
    ("y = SimplifiedLayerNormalization<epsilon=0.1>(x, g)", NORM),
    ("y = LayerNormalization<epsilon=0.1>(x, g, h)", NORM),
    (
        "y, y2, y3 = ms.EmbedLayerNormalization(x, x2, w, p, e, g, h, xm)",
        NORM | TOKENS | {"w": floats(10, 16), "p": floats(8, 16), "e": floats(2, 16)},
    ),
    (
        "y, y2 = ms.QEmbedLayerNormalization(x, x2, w, p, e, g, h, xm, s,t,s,t,s, z,k,z,k,z)",
        TOKENS | {"w": u8(10, 16), "p": u8(8, 16), "e": u8(2, 16), "g": u8(16), "h": u8(16)},
    ),
    ("y = ms.Gelu(x); y2 = ms.BiasGelu(x, b); y3 = ms.FastGelu(x, b); y4 = ms.QuickGelu(x)", NORM),
    (
        'y = ms.FusedConv<activation="Clip",activation_params=[0.0,6.0]>(x, w, b, x2)',
        {
            "x": floats(1, 3, 5, 5),
            "w": floats(4, 3, 3, 3),
            "b": floats(4),
            "x2": floats(1, 4, 3, 3),
        },
    ),
    (
        'y = ms.FusedGemm<activation="LeakyRelu",activation_alpha=0.3,transB=1>(x, w, b)',
        {"x": floats(3, 5), "w": floats(4, 5), "b": floats(4)},
    ),
    (
        "y = ms.FusedMatMul<transB=1,alpha=0.25>(x, x2); y2 = ms.TransposeMatMul<transA=1>(x, x)",
        NORM,
    ),
    (
        "y = ms.FusedMatMul<transBatchA=1,transBatchB=1,transA=1>(x, x2)",
        {"x": floats(3, 2, 4, 5), "x2": floats(3, 2, 4, 6)},
    ),
    (  # these three take their settings in other ways after opset 11
        "g = ms.Gelu(x); m = ReduceMean<axes=[0]>(g); u = Unsqueeze<axes=[0]>(m); y = Softmax(u)",
        {"x": ROWS},
    ),
]


def load(folder, body, tensors, damage=None):
    text = body.replace("ms.", "com.microsoft.").replace(";", " ")
    header = '<ir_version: 10, opset_import: ["": 11, "com.microsoft": 1]>'
    proto = onnx.parser.parse_model(f"{header} test () => () {{ {text} }}")
    graph, inputs = proto.graph, {}
    for node in graph.node:
        node.name = f"make_{node.output[0]}"
        graph.output.extend(onnx.ValueInfoProto(name=n) for n in node.output if n.startswith("y"))
    read = {name for node in graph.node for name in node.input}
    for name, value in (SHARED | tensors).items():
        if name in read and name.startswith("x"):
            kind, inputs[name] = helper.np_dtype_to_tensor_dtype(value.dtype), value
            graph.input.append(helper.make_tensor_value_info(name, kind, value.shape))
        elif name in read:
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    if damage:
        damage(graph.node[-1])
    onnx.save(proto, folder / "model.onnx")
    return load_model(folder / "model.onnx"), inputs


def assert_same(outputs, expected):
    for name, right in expected.items():
        assert (outputs[name].shape, outputs[name].dtype) == (right.shape, right.dtype)
        error = np.abs(outputs[name].astype(float) - right)
        if right.dtype.itemsize == 1:  # a tie may round either way
            assert error.max() <= 1
            assert error.mean() < 0.05
            assert len(np.unique(right)) > 4
        else:
            assert error.max() <= 1e-5 * np.abs(right).max() * (right.dtype.kind == "f")


@pytest.mark.parametrize(("body", "tensors"), CASES, ids=[body[:50] for body, _ in CASES])
def test_a_rewrite_computes_what_the_original_does(engine, tmp_path, body, tensors):
    model, inputs = load(tmp_path, body, tensors)
    expected = reference(model, inputs)
    assert not any(node.domain for node in model.skeleton.graph.node)
    (standard,) = run_on_cpu("test", runnable(model.skeleton), [inputs], model.weights)
    assert_same(standard, expected)
    plan = make_plan(model, variant(gpu=engine.gpu))
    loaded = engine.runner.load(plan, inputs)
    assert_same(loaded.run(1).outputs[0], expected)
    loaded.unload()
    own = {node.name for node in model.proto.graph.node} | {*inputs, *expected}
    assert {name for layer in plan.layers for name in layer.nodes} <= own


def test_every_rewrite_has_a_case():
    bodies = " ".join(body for body, _ in CASES) + " ConvIntegerToFloat("  # made by a join
    assert [op for _, op in REWRITES if f"{op}(" not in bodies and f"{op}<" not in bodies] == []


def test_dynamic_scales_reach_the_codes_before_the_product(tmp_path):
    model, _ = load(tmp_path, DYNAMIC.format("MatMulInteger"), LINEAR | {"x": ROWS})
    *_, product = nodes = model.skeleton.graph.node
    kinds = ["DynamicQuantizeLinear", "DequantizeLinear", "DequantizeLinear", "MatMul"]
    assert [node.op_type for node in nodes] == kinds
    assert (product.name, product.output) == ("make_n", ["y"])
    assert "MatMulInteger" in [node.op_type for node in model.proto.graph.node]


def test_four_bit_weights_stay_beside_the_skeleton(tmp_path):
    model, _ = load(tmp_path, "y = ms.MatMulNBits<K=80,N=64,block_size=32>(x, w, ws)", NBITS)
    assert [(it.dtype.name, it.shape) for it in model.weights.values()] == [("uint4", (80, 64))]
    assert model.skeleton.ByteSize() < 80 * 64 / 2


@pytest.mark.parametrize(
    ("body", "tensors", "reason"),
    [
        ("y = ms.MatMulNBits<K=99999999,N=64,block_size=32>(x, w, ws)", NBITS, "do not fit its K"),
        ("y = ms.MatMulNBits<K=80,N=64,block_size=32,bits=3>(x, w, ws)", NBITS, "3 bits"),
        ("y = ms.Attention<num_heads=2,do_rotary=1>(x, w, b)", QKV, "it sets do_rotary"),
        ("y = ms.Attention(x, w, b)", QKV, "lacks the attribute num_heads"),
        ("n, y = ms.SkipLayerNormalization(x, x2, g)", NORM, "its output y does not run"),
    ],
)
def test_other_forms_are_refused_by_name(tmp_path, body, tensors, reason):
    with pytest.raises(InputError, match=reason):
        load(tmp_path, body, tensors)


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_node_loads_or_gets_an_input_error(tmp_path, seed):
    random, refused = np.random.default_rng(seed), len(CASES)

    def damage(node):
        if node.attribute and random.random() < 0.5:
            attribute = node.attribute[random.integers(len(node.attribute))]
            value = [0, -1, 7, 2**40, 0.5, "x", [1, -2]][random.integers(7)]
            attribute.CopyFrom(helper.make_attribute(attribute.name, value))
        else:
            node.input[random.integers(len(node.input))] = random.choice(["", *node.input])

    for body, tensors in CASES:
        with suppress(InputError):
            load(tmp_path, body, tensors, damage)
            refused -= 1
    assert refused > len(CASES) / 4
