"""Weights that stay codes, and layers that compute in integers."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

import shaders
from backend.errors import UnsupportedError
from backend.gpu import INTEGER_DOT, Gpu
from backend.planning.planner import make_plan, tuning_candidates
from backend.planning.readouts import exposing
from tests.backend.graphs import reference, variant
from tests.backend.test_shaders import built

INT4, UINT4 = map(helper.tensor_dtype_to_np_dtype, (TensorProto.INT4, TensorProto.UINT4))
RANGES = {"int8": (-128, 128), "uint8": (0, 256), "int4": (-8, 8), "uint4": (0, 16)}
IMAGE = (2, 5, 7, 6)


def weights(shape, dtype=np.int8, scales=(), zeros=True, name="w"):
    """The tensors of `DequantizeLinear(wq, ws, wz)`.

    Scales are powers of two, so that every sum is exact and no rounding can go the other way.
    """
    rng, (low, high) = np.random.default_rng(2), RANGES[np.dtype(dtype).name]
    middle = np.full(scales, (low + high) // 2)
    return {
        f"{name}q": rng.integers(low, high, shape).astype(dtype),
        f"{name}s": np.asarray(2.0 ** rng.integers(-3, 0, scales) / (high - low)),
        f"{name}z": np.asarray(middle + zeros * rng.integers(1, 6, scales)).astype(dtype),
    }


def rounded(source, name, zero="z"):
    return f"q{name} = QuantizeLinear({source}, s, {zero}); " + (
        f"{name} = DequantizeLinear(q{name}, s, {zero})"
    )


LEVELS = {"s": 2.0**-5, "z": np.int8(-9), "u": np.uint8(100)}
W0, W1 = (f"w = DequantizeLinear<axis={axis}>(wq, ws, wz); " for axis in (0, 1))
ROWS = {"x": (2, 3, 44)}
INDICES = "a = Mul(x, x); i = Cast<to=7>(a); m = Mod(i, five); j = Sub(m, two); "
TABLE = {"x": (2, 3), "five": 5, "two": 2}

WEIGHT_CASES = {
    "conv": (W0 + "y = Conv(x, w, b)", {"x": IMAGE, "b": (6,)} | weights((6, 5, 3, 3), scales=6)),
    "conv 1d": (W0 + "y = Conv(x, w)", {"x": (2, 3, 19)} | weights((5, 3, 4), np.uint8)),
    "conv int4": (W0 + "y = Conv(x, w)", {"x": (1, 9, 4, 4)} | weights((6, 9, 3, 3), INT4, 6)),
    "depthwise": (
        W0 + "y = Conv<group=5, pads=[1,1,1,1]>(x, w)",
        {"x": IMAGE} | weights((5, 1, 3, 3), np.uint8, 5),
    ),
    "transposed": (
        W1 + "y = ConvTranspose<strides=[2,2]>(x, w)",
        {"x": IMAGE} | weights((5, 3, 3, 3), scales=3),
    ),
    "product": (W1 + "y = MatMul(x, w)", ROWS | weights((44, 9), scales=9, zeros=False)),
    "scaled product": (
        W0 + "y = Gemm<transB=1, alpha=0.5>(x, w, b)",
        {"x": (3, 44), "b": (9,)} | weights((9, 44), scales=9),
    ),
    "blocks": (
        "w = DequantizeLinear<axis=0, block_size=16>(wq, ws, wz); y = MatMul(x, w)",
        ROWS | weights((44, 9), UINT4, (3, 9)),
    ),
    "short blocks": (
        "w = DequantizeLinear<axis=0, block_size=4>(wq, ws, wz); y = MatMul(x, w)",
        ROWS | weights((44, 9), INT4, (11, 9), zeros=False),
    ),
    "moved blocks": (
        "w = DequantizeLinear<axis=2, block_size=16>(wq, ws, wz); r = Reshape(w, flat); "
        "c = Slice(r, start, end, one); t = Transpose(c); y = MatMul(x, t)",
        {**ROWS, "flat": [9, 48], "start": [0], "end": [44], "one": [1]}
        | weights((9, 3, 16), UINT4, (9, 3, 1)),
    ),
    "table": (
        INDICES + "w = DequantizeLinear<axis=1, block_size=4>(wq, ws, wz); y = Gather(w, j)",
        TABLE | weights((7, 9), UINT4, (7, 3)),
    ),
    "table of bytes": (
        INDICES + "g = Gather(wq, j); y = DequantizeLinear(g, ws, wz)",
        TABLE | weights((7, 9), np.uint8),
    ),
}
# No kernel reads these weights as codes.
EXPANDED_CASES = {
    "a scale for each term": (W0 + "y = MatMul(x, w)", ROWS | weights((44, 9), scales=44)),
    "a batch": (W0 + "y = MatMul(x, w)", ROWS | weights((2, 44, 9))),
    "a sum": (W0 + "y = Add(x, w)", ROWS | weights((3, 44), scales=3)),
    "an output": (W0 + "y1 = Identity(w); y2 = Relu(x)", ROWS | weights((3, 44))),
}
BLOCK = (
    f"{rounded('x', 'a')}; {W0} c = Conv<pads=[1,1,1,1]>(a, w); {rounded('c', 'd', 'u')}; "
    f"e = Add(d, a); r = Relu(e); {rounded('r', 'f')}; "
    "v = DequantizeLinear<axis=0>(vq, vs, vz); "
    f"g = Conv<group=5, pads=[1,1,1,1]>(f, v); {rounded('g', 'i')}; "
    f"j = LeakyRelu<alpha=0.25>(i); {rounded('j', 'h', 'u')}; "
    f"p = MaxPool<kernel_shape=[2,2]>(h); {rounded('p', 'k')}; "
    f"l = Flatten(k); {rounded('l', 'm')}; "
    f"t = DequantizeLinear(tq, ts, tz); n = MatMul(m, t); {rounded('n', 'y')}"
)
BLOCK_TENSORS = (
    {"x": IMAGE, **LEVELS}
    | weights((5, 5, 3, 3), scales=5, zeros=False)
    | weights((5, 1, 3, 3), scales=5, zeros=False, name="v")
    | weights((150, 7), np.uint8, name="t")
)


def load(engine, body, tensors):
    return engine.load(body, opset=21, **tensors)


def kernels(plan):
    return [layer.kernel for layer in plan.layers[1:-1]]


@pytest.mark.parametrize(("precision", "storage"), [("fp32", "buffer"), ("f16", "texture")])
@pytest.mark.parametrize("name", WEIGHT_CASES)
def test_weights_stay_codes(engine, name, precision, storage):
    plan = engine.check(load(engine, *WEIGHT_CASES[name]), variant(precision, storage))
    assert {"conv_codes", "depthwise_codes", "lookup"} & set(kernels(plan))


@pytest.mark.parametrize("name", EXPANDED_CASES)
def test_other_weights_become_floats(engine, name):
    engine.check(load(engine, *EXPANDED_CASES[name]), variant())


@pytest.mark.parametrize(("dtype", "bits"), [(np.int8, 8), (UINT4, 4)])
def test_weights_take_little_more_room_than_their_codes(engine, dtype, bits):
    model = load(engine, W1 + "y = MatMul(x, w)", {"x": (4, 512)} | weights((512, 256), dtype, 256))
    assert make_plan(model, variant()).weights.stat().st_size < 1.05 * 512 * 256 * bits / 8


@pytest.mark.parametrize("storage", ["buffer", "texture"])
@pytest.mark.parametrize(("precision", "kind"), [("fp32", "codes"), ("int8", "int8")])
def test_a_quantized_block_is_a_step_for_each_layer(engine, precision, kind, storage):
    plan = engine.check(load(engine, BLOCK, BLOCK_TENSORS), variant(precision, storage))
    conv, depthwise = f"conv_{kind}", f"depthwise_{kind}"
    assert kernels(plan) == ["quantize", conv, depthwise, "pool", "remap", conv]


def test_a_dynamic_pair_is_one_step(engine):
    body = "q, s, z = DynamicQuantizeLinear(x); y = DequantizeLinear(q, s, z)"
    plan = engine.check(engine.load(body, x=(1, 5, 40, 40)), variant())
    assert kernels(plan) == ["extremes"] * 3 + ["quantize"]


@pytest.mark.parametrize("emulated", [False, True])
def test_mediump_multiplies_codes_in_half(engine, tmp_path, emulated):
    model = load(engine, BLOCK, BLOCK_TENSORS)
    texts = dict(built(model, variant("mediump", emulated=emulated), tmp_path))
    for text in (texts["conv_codes"], texts["depthwise_codes"]):
        products = re.findall(r"(%\w+) = OpExtInst (%\w+) %\w+ Fma", text)
        relaxed = (f"OpDecorate {name} RelaxedPrecision" in text for name, _ in products)
        assert "%v4half" in dict(products).values() if emulated else products and all(relaxed)


@pytest.mark.parametrize("features", [(), (INTEGER_DOT,)])
def test_the_dot_product_is_used_only_where_the_gpu_has_it(engine, features):
    recipe = variant("int8", gpu=Gpu("phone", features=features))
    plan = make_plan(load(engine, BLOCK, BLOCK_TENSORS), recipe)
    assert plan.features == features
    for layer, dispatch in zip(plan.layers, plan.dispatches, strict=True):
        pipeline = plan.pipelines[dispatch.pipeline]
        subprocess.run(
            ["spirv-val", "--target-env", "vulkan1.1", "-"], input=pipeline.spirv, check=True
        )
        uses = b"SPV_KHR_integer_dot_product" in pipeline.spirv
        assert uses == bool(features and layer.kernel.endswith("int8"))
        assert pipeline.descriptors.count("storage_buffer") <= 4


def test_an_include_that_knows_no_levels_is_refused(engine, tmp_path):
    text = (shaders.SOURCE_DIR / "tensors.glsl").read_text()
    (tmp_path / "tensors.glsl").write_text(text.replace("LEVELS", "UNKNOWN"))
    recipe = variant(shaders=tmp_path)
    engine.check(load(engine, *WEIGHT_CASES["conv"]), recipe)
    with pytest.raises(UnsupportedError, match=r"tensors\.glsl is from a release"):
        make_plan(load(engine, BLOCK, BLOCK_TENSORS), recipe)


def test_an_epilogue_that_knows_no_slopes_is_refused(engine, tmp_path):
    text = (shaders.SOURCE_DIR / "epilogue.glsl").read_text()
    (tmp_path / "epilogue.glsl").write_text(text.replace("SLOPES", "UNKNOWN"))
    tensors = {"x": (1, 4, 3, 3), "w": (8, 4, 1, 1), "k": (8, 1, 1)}
    model = load(engine, "c = Conv(x, w); y = PRelu(c, k)", tensors)
    with pytest.raises(UnsupportedError, match=r"epilogue\.glsl is from a release .* no SLOPES"):
        make_plan(model, variant(shaders=tmp_path))


@pytest.mark.parametrize("algorithm", ["fused", "direct"])
def test_a_separable_convolution_of_floats_rounds_its_output(engine, algorithm):
    body = f"{rounded('x', 'a')}; d = Conv<group=5>(a, v); c = Conv(d, w); {rounded('c', 'y')}"
    eighths = {"v": np.full((5, 1, 3, 3), 1 / 8), "w": np.arange(30).reshape(6, 5, 1, 1) / 64}
    model, recipe = load(engine, body, {"x": IMAGE, **LEVELS, **eighths}), variant(gpu=engine.gpu)
    ((key, choices),) = tuning_candidates(model, recipe).items()
    choice = next(choice for choice in choices if choice.algorithm == algorithm)
    plan = engine.check(model, replace(recipe, choices={key: choice}))
    assert kernels(plan)[-1] in ("separable", "conv")


def test_integer_layers_need_no_fusion(engine):
    plan = engine.check(load(engine, BLOCK, BLOCK_TENSORS), variant("int8", fuse=False))
    assert kernels(plan).count("conv_int8") == 2


def test_a_precise_node_computes_in_floats(engine):
    recipe = variant("int8", precise=frozenset({"make_c"}))
    assert "conv_codes" in kernels(engine.check(load(engine, BLOCK, BLOCK_TENSORS), recipe))


def test_bytes_are_read_out_as_the_models_floats(engine):
    model = load(engine, BLOCK, BLOCK_TENSORS)
    inputs = {"x": np.random.default_rng(0).standard_normal(IMAGE, np.float32)}
    plan = make_plan(model, variant("int8", gpu=engine.gpu))
    loaded = engine.runner.load(exposing(plan, ["h"]), inputs)
    (found,) = loaded.run(1).outputs
    loaded.unload()
    shorter = load(engine, BLOCK + "; y2 = Identity(h)", BLOCK_TENSORS)
    np.testing.assert_array_equal(found["h"], reference(shorter, inputs)["y2"])


def test_int8_refuses_a_model_with_no_integer_layer(engine):
    model = load(engine, *WEIGHT_CASES["conv"])
    assert not model.has_integer_layers
    with pytest.raises(UnsupportedError, match="quantized inputs and weights"):
        make_plan(model, variant("int8"))


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(data=st.data())
def test_random_integer_convolutions_in_any_tuning(engine, data):
    def numbers(low, high, count=2):
        return data.draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    def pick(*options):
        return data.draw(st.sampled_from(options))

    (batch, groups), (inputs, outputs), kernel = numbers(1, 3), numbers(1, 21), numbers(1, 3)
    if pick(False, False, True):
        groups, inputs, outputs = inputs, 1, 1
    shape = (groups * outputs, inputs, *kernel)
    model = load(
        engine,
        f"{rounded('x', 'a', pick('z', 'u'))}; {W0} y = Conv<group={groups}, "
        f"strides={numbers(1, 2)}, dilations={numbers(1, 2)}, pads={numbers(0, 2, 4)}>(a, w, b)",
        {"x": (batch, groups * inputs, *numbers(5, 9)), "b": shape[:1], **LEVELS}
        | weights(shape, pick(np.int8, np.uint8), pick((), shape[0]), pick(True, False)),
    )
    gpu = replace(engine.gpu, kind=pick("integrated", "discrete"))
    recipe = variant(pick("int8", "int8", "fp32"), gpu=gpu)
    ((key, choices),) = tuning_candidates(model, recipe).items()
    engine.check(model, replace(recipe, choices={key: pick(*choices)}), gpu)
