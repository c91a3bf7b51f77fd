import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from backend.ops import READERS
from backend.planning.planner import make_plan, tuning_candidates
from backend.recipe import FLOAT_PRECISIONS, STORAGES
from tests.backend.cases import CASES, NORM, SAME_SIZE
from tests.backend.graphs import variant

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(("precision", "storage"), [("fp32", "buffer"), ("f16", "texture")])
@pytest.mark.parametrize("name", CASES)
def test_op_matches_onnxruntime(engine, name, precision, storage):
    body, tensors = CASES[name]
    engine.check(engine.load(body, **tensors), variant(precision, storage))


def test_every_op_has_a_case():
    tested = {op for body, _ in CASES.values() for op in re.findall(r"= (\w+)", body)}
    # onnxruntime lacks these two. ONNX's own cases for them run in test_conformance.py.
    assert set(READERS) - tested <= {"Expm1", "Log1p"}


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("precision", [*FLOAT_PRECISIONS, "emulated"])
def test_every_kernel_at_every_precision(engine, every_kernel, precision, storage):
    emulated = precision == "emulated"
    engine.check(
        every_kernel, variant("mediump" if emulated else precision, storage, emulated=emulated)
    )


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("folded batch norm", ["conv"]),
        ("residual", ["conv"]),
        ("slopes and a narrow residual", ["conv"]),
        ("separable with slopes", ["separable", "depthwise", "conv"]),
        ("scale and shift", ["conv"]),
        ("gemm", ["conv"]),
        ("norm after activation", ["conv", "depthwise"]),
        ("squeeze and excite", ["mean", "conv", "elementwise"]),
        ("gated convolution", ["mean", "conv", "conv"]),
        ("separable", ["separable"]),
        ("attention on split heads", ["conv"] * 3 + ["matmul", "softmax", "matmul"]),
        ("matmul", ["conv"]),
        ("written-out norm", ["norm"]),
        ("written-out gelu", ["conv"]),
        ("layer norm", ["norm"]),
    ],
)
def test_fusion(engine, name, kernels):
    body, tensors = CASES[name]
    layers = engine.check(engine.load(body, **tensors), variant()).layers[1:-1]
    assert [layer.kernel for layer in layers] == kernels
    named = {node for layer in layers for node in layer.nodes}
    assert named == {f"make_{output}" for output in re.findall(r"(\w+) = ", body)}


def test_a_product_fuses_across_casts_to_half(engine):
    model = engine.load(
        "s = Mul(x, k); t = Transpose<perm=[1,0,2]>(x2); a = Cast<to=10>(s); b = Cast<to=10>(t); "
        "m = MatMul(a, b); y = Cast<to=1>(m)",
        x=(2, 8, 4),
        x2=(4, 2, 8),
        k=0.5,
    )
    assert [layer.kernel for layer in engine.check(model, variant("highp")).layers[2:-1]] == [
        "matmul"
    ]


def test_a_remainder_is_right_where_the_quotient_rounds_to_a_whole_number(engine):
    divisors = np.linspace(0.1, 0.9, 200, dtype=np.float32)
    multiples = divisors * np.arange(3, 203, dtype=np.float32)
    model = engine.load(
        "z = Sub(x, x); a = Add(z, k); y = Mod<fmod=1>(a, b)",
        x=(200,),
        k=np.nextafter(multiples, np.float32(0)),
        b=divisors,
    )
    engine.check(model, variant())


@pytest.mark.parametrize("op", ["Sin", "Cos"])
def test_sine_and_cosine_are_exact_to_single_precision(engine, op):
    """The kernel's own series: a driver's may be 5e-4 off, and fp32 would be called wrong."""
    model = engine.load(f"y = {op}(x)", x=(4000,))
    x = np.concatenate([np.linspace(-4, 4, 2000), np.linspace(-3000, 3000, 2000)], dtype=np.float32)
    loaded = engine.runner.load(make_plan(model, variant(gpu=engine.gpu)), {"x": x})
    error = loaded.run(1).outputs[0]["y"] - getattr(np, op.lower())(x.astype(np.float64))
    loaded.unload()
    assert np.abs(error).max() < 4e-7


def test_large_values_do_not_overflow_in_half(engine):
    body = "y1 = Tanh(x); y2 = Sigmoid(x); y3 = GlobalAveragePool(r)"
    model = engine.load(f"r = Relu(x); {body}", x=(1, 2, 200, 200))
    engine.check(model, variant("f16"), scale=10_000)


@settings(seeded, max_examples=30)
@given(data=st.data())
def test_random_convolutions(engine, data):
    def numbers(low, high, count=2):
        return data.draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    (batch, groups), (inputs, outputs) = numbers(1, 3), numbers(1, 11)
    if data.draw(st.integers(0, 3)) == 0:
        groups, inputs, outputs = inputs, 1, 1
    size, kernel, dilations, pads = numbers(1, 14), numbers(1, 4), numbers(1, 2), numbers(0, 2, 4)
    assume(all(size[i] > (kernel[i] - 1) * dilations[i] for i in (0, 1)))
    model = engine.load(
        f"y = Conv<group={groups}, strides={numbers(1, 3)}, dilations={dilations}, pads={pads}>"
        "(x, w, b)",
        x=(batch, groups * inputs, *size),
        w=(groups * outputs, inputs, *kernel),
        b=(groups * outputs,),
    )
    storage = data.draw(st.sampled_from(STORAGES))
    workgroup = data.draw(st.sampled_from([1, 32, 48, 128]))
    # From a GPU so small that every tile is the largest, to one so large that every sum is split.
    lanes = data.draw(st.sampled_from([4, 512, 131072]))
    engine.check(model, variant("fp32", storage, workgroup=workgroup, lanes=lanes))


@settings(seeded, max_examples=20)
@given(data=st.data())
def test_tuning_candidates_are_all_right(engine, data):
    channels, pads = (
        data.draw(st.integers(5, 18)),
        data.draw(st.sampled_from([[1] * 4, [2, 0, 0, 2]])),
    )
    model = engine.load(
        f"c = Conv<pads={pads}>(x, w, b); a = Add(c, x); r = Relu(a); "
        f"d = Conv<group={channels}>(r, depthwise); y = MatMul(d, d); "
        f"e = Conv<group={channels}, strides=[2,1]>(r, depthwise); y2 = Conv(e, mix); "
        "g = Mul(r, gate); h = Conv(g, square); y3 = Add(h, x)",
        mix=(data.draw(st.integers(2, 40)), channels, 1, 1),
        square=(channels, channels, 1, 1),
        gate=(channels, 1, 1),
        x=(2, channels, 7, 7),
        w=(channels, channels, 3, 3),
        b=(channels,),
        depthwise=(channels, 1, 3, 3),
    )
    chosen = variant("fp32", data.draw(st.sampled_from(STORAGES)), gpu=engine.gpu)
    candidates = tuning_candidates(model, chosen)
    choices = {key: data.draw(st.sampled_from(some[1:])) for key, some in candidates.items()}
    plan = engine.check(model, replace(chosen, choices=choices))
    assert {layer.tuning_key for layer in plan.layers} == {None, *choices}


def test_a_graphics_cards_largest_tile_is_right(engine):
    model = engine.load("y = Conv(x, w, b)", x=(1, 258, 45, 35), w=(510, 258, 1, 1), b=(510,))
    card = replace(engine.gpu, kind="discrete")
    ((default, *_),) = tuning_candidates(model, variant(workgroup=128, gpu=card)).values()
    assert (default.pixels, default.slices, default.split) == (8, 4, 4)
    engine.check(model, variant(workgroup=128), card)


@settings(seeded, max_examples=25)
@given(data=st.data())
def test_random_moves_around_a_product(engine, data):
    """The product reads and writes through some of these, and leaves the others as copies."""
    batch, heads, rows, terms, columns = (data.draw(st.sampled_from([1, 2, 4, 8])) for _ in "12345")
    nodes, tensors = [], {"scale": data.draw(st.sampled_from([0.25, 3.0]))}
    for name, shape in (("x", [batch, heads, rows, terms]), ("x2", [batch, heads, terms, columns])):
        order, cut = data.draw(st.permutations(range(4))), data.draw(st.sampled_from([0, 1, 4]))
        stored = [shape[order.index(axis)] for axis in range(4)]
        stored[3] += cut
        tensors |= {name: (stored[0], stored[1], stored[2] * stored[3]), f"s{name}": stored}
        tensors[f"c{name}"] = [cut]
        nodes.append(
            f"r{name} = Reshape({name}, s{name}); p{name} = Slice(r{name}, c{name}, end, last); "
            f"t{name} = Transpose<perm={order}>(p{name})"
        )
    nodes.append(
        "k = Mul(tx2, scale); m = MatMul(tx, k); "
        f"t = Transpose<perm={data.draw(st.permutations(range(4)))}>(m); y = Reshape(t, joined)"
    )
    model = engine.load("; ".join(nodes), **tensors, end=[99], last=[3], joined=[0, 0, -1])
    lanes = data.draw(st.sampled_from([4, 131072]))
    engine.check(model, variant("fp32", data.draw(st.sampled_from(STORAGES)), lanes=lanes))


@settings(seeded, max_examples=15)
@given(data=st.data())
def test_random_broadcasts(engine, data):
    shape = data.draw(st.lists(st.integers(1, 5), min_size=1, max_size=6))

    def operand():
        kept = shape[data.draw(st.integers(0, len(shape) - 1)) :]
        return tuple(size if data.draw(st.booleans()) else 1 for size in kept)

    other = data.draw(st.sampled_from(["x2", "k"]))
    model = engine.load(f"y = Sub(x, {other})", x=operand(), **{other: operand()})
    engine.check(model, variant("fp32", data.draw(st.sampled_from(STORAGES))))


@settings(seeded, max_examples=15)
@given(data=st.data())
def test_random_graphs_survive_fusion_and_memory_reuse(engine, data):
    forms = [
        "Conv<pads=[1,1,1,1]>({0}, w, b)",
        "BatchNormalization({0}, g, o, m, positive)",
        *("Relu({0})", "Sigmoid({0})", "Identity({0})"),
        *("Add({0}, {1})", "Mul({1}, {0})", "Mul({0}, k)"),
    ]
    names, nodes = ["x"], []
    for index in range(10):
        first, second = (data.draw(st.sampled_from(among)) for among in (names[-2:], names))
        names.append(f"{'y' if index in (4, 8, 9) else 't'}{index}")
        nodes.append(f"{names[-1]} = {data.draw(st.sampled_from(forms)).format(first, second)}")
    model = engine.load("; ".join(nodes), **SAME_SIZE, **NORM, k=np.arange(5.0).reshape(5, 1, 1))
    engine.check(model, variant("fp32", data.draw(st.sampled_from(STORAGES))))


@settings(seeded, max_examples=25)
@given(data=st.data())
def test_random_movements(engine, data):
    """Chains of these are merged into views and single copies, often of whole texels."""
    shape = start = data.draw(st.lists(st.sampled_from([1, 3, 4, 8]), min_size=2, max_size=4))
    nodes, tensors = ["t0 = Relu(x)"], {}
    for i in range(4):
        order, axis = data.draw(st.permutations(range(len(shape)))), data.draw(st.integers(0, 1))
        kind = data.draw(st.sampled_from(["Transpose", "Reshape", "Slice", "Concat", "Softmax"]))
        if kind in ("Transpose", "Reshape"):
            shape = tensors[f"s{i}"] = [shape[index] for index in order]
            call = (
                f"Transpose<perm={order}>(t{i})" if kind == "Transpose" else f"Reshape(t{i}, s{i})"
            )
        elif kind == "Slice":
            axis, first = order[0], shape[order[0]] // 2
            tensors |= {f"s{i}": [first], f"e{i}": [99], f"a{i}": [axis]}
            call, shape = f"Slice(t{i}, s{i}, e{i}, a{i})", [*shape]
            shape[axis] -= first
        elif kind == "Concat":
            call, shape = f"Concat<axis={axis}>(t{i}, t{i})", [*shape]
            shape[axis] *= 2
        else:
            call = f"Softmax<axis={order[0]}>(t{i})"
        nodes.append(f"t{i + 1} = {call}")
    model = engine.load("; ".join([*nodes, "y = Identity(t4)"]), x=tuple(start), **tensors)
    engine.check(model, variant("fp32", data.draw(st.sampled_from(STORAGES))))
