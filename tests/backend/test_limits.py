from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.errors import UnsupportedError
from backend.gpu import FLOAT16, ROBUST_ACCESS
from backend.plan import Buffer, Image
from backend.planning import dispatching, memory
from backend.planning.planner import make_plan
from backend.recipe import STORAGES
from tests.backend.graphs import variant


@pytest.fixture
def network(engine):
    return engine.load(
        "c = Conv(x, w); d = Conv<group=18>(c, depthwise); p = MaxPool<kernel_shape=[2,2]>(d); "
        "t = Transpose<perm=[0,1,3,2]>(p); s = Mul(p, t); y = GlobalAveragePool(s)",
        **{"x": (1, 3, 12, 12), "w": (18, 3, 3, 3), "depthwise": (18, 1, 3, 3)},
    )


def limited(engine, **limits):
    return replace(engine.gpu, limits=replace(engine.gpu.limits, **limits))


def test_a_tall_tensor_is_folded_to_fit_the_image_limit(engine, network):
    plan = engine.check(network, variant(storage="texture"), limited(engine, image_2d=40))
    images = [resource for resource in plan.resources if isinstance(resource, Image)]
    assert max(max(image.width, image.height) for image in images) <= 40


@pytest.mark.parametrize("storage", STORAGES)
def test_too_many_groups_take_several_dispatches(engine, network, storage):
    chosen = variant(storage=storage, workgroup=16)
    plan = engine.check(network, chosen, limited(engine, workgroup_count=2))
    assert max(max(dispatch.groups) for dispatch in plan.dispatches) == 2
    assert len(plan.dispatches) > len(plan.layers)


def test_a_layer_past_65535_groups(engine):
    model = engine.load("y = Conv(x, w)", x=(1, 1, 600, 600), w=(2, 1, 1, 1))
    plan = engine.check(model, variant(workgroup=1))
    assert sum(dispatch.groups[0] for dispatch in plan.dispatches if dispatch.layer == 1) > 65535


def test_long_work_takes_several_submits(engine, network, monkeypatch):
    monkeypatch.setattr(dispatching, "LEAST_SUBMIT_COST", 50_000)
    monkeypatch.setattr(dispatching, "SUBMIT_COST_A_LANE", 0)
    plan = engine.check(network, variant())
    assert sum(dispatch.new_submit for dispatch in plan.dispatches if dispatch.layer == 1) >= 2


def test_memory_past_one_allocation_takes_several_buffers(engine, network, monkeypatch):
    whole = make_plan(network, variant(gpu=engine.gpu))
    monkeypatch.setattr(memory, "LARGEST_BUFFER", 8192)
    plan = engine.check(network, variant())
    assert len(plan.resources) > len(whole.resources)
    assert max(resource.size for resource in plan.resources) <= 8192


@pytest.mark.parametrize(
    ("body", "fits", "too_long"),
    [
        ("y = Softmax(x)", (1, 5_500_000), (1, 5_600_000)),
        ("y = ReduceMax(x)", (1, 16_000_000), (1, 17_000_000)),
    ],
)
def test_a_sum_too_long_for_lavapipes_loops_is_refused(engine, body, fits, too_long):
    software = variant(gpu=replace(engine.gpu, kind="cpu"))
    make_plan(engine.load(body, x=fits), software)
    with pytest.raises(UnsupportedError, match="make_y sums more values"):
        make_plan(engine.load(body, x=too_long), software)


def test_a_split_sum_stays_within_shared_memory(engine):
    model = engine.load("y = Conv(x, w)", x=(1, 64, 3, 3), w=(8, 64, 1, 1))
    engine.check(model, variant(workgroup=1024))


@pytest.mark.parametrize(
    ("settings", "limits", "features", "message"),
    [
        ({"storage": "texture"}, {"image_2d": 16}, {}, "output of make_c.*image limit of 16"),
        ({}, {"storage_range": 4096}, {}, "output of make_c.*buffer limit of 4,096"),
        ({"workgroup": 256}, {"workgroup_invocations": 128}, {}, "at most 128 invocations"),
        ({"precision": "f16"}, {}, {"features": (ROBUST_ACCESS,)}, "shaderFloat16"),
        ({"robust": True}, {}, {"features": (FLOAT16,)}, "robustBufferAccess"),
        ({"storage": "texture", "tiling": "linear"}, {}, {"linear_images": {}}, "linear rgba32f"),
    ],
)
def test_what_cannot_run_is_refused_by_name(engine, network, settings, limits, features, message):
    gpu = replace(limited(engine, **limits), **features)
    with pytest.raises(UnsupportedError, match=message):
        make_plan(network, variant(gpu=gpu, **settings))


@pytest.mark.parametrize("storage", STORAGES)
def test_a_chain_reuses_memory_unless_told_not_to(engine, storage):
    body = "; ".join(f"t{i + 1} = Conv(t{i}, w)" for i in range(8))
    model = engine.load(f"t0 = Relu(x); {body}; y = Tanh(t8)", x=(1, 4, 8, 8), w=(4, 4, 1, 1))

    def tensors_of_memory(reuse):
        plan = engine.check(model, variant(storage=storage, reuse_memory=reuse))
        images = sum(r.width * r.height for r in plan.resources if isinstance(r, Image))
        buffers = [r for r in plan.resources if isinstance(r, Buffer) and r.memory == "device"]
        return (images + sum(r.size // 16 for r in buffers if r.content is None)) / 64

    assert (tensors_of_memory(True), tensors_of_memory(False)) == (2, 10)


def test_independent_layers_share_a_barrier(engine):
    model = engine.load("a = Relu(x); b = Tanh(x); y = Mul(a, b)", x=(1, 4, 3, 3))
    barriers = [dispatch.barrier for dispatch in engine.check(model, variant()).dispatches]
    assert barriers[1:] == [True, False, True, True]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(*[st.integers(1, 30)] * 2, st.integers(0, 9), st.integers(1, 5))))
def test_tensors_alive_together_never_share_memory(tensors):
    extents = {str(i): (width, height) for i, (width, height, _, _) in enumerate(tensors)}
    lives = {str(i): range(start, start + length) for i, (*_, start, length) in enumerate(tensors)}
    sizes = {name: 8 * width * height for name, (width, height) in extents.items()}
    address = memory.place_in_buffers(sizes, lives)
    image = {name: i for i in memory.place_in_images(extents, lives) for name in i.tensors}
    for name, (width, height) in extents.items():
        assert address[name] % memory.ALIGNMENT == 0
        assert image[name].width >= width and image[name].height >= height
    for a, b in combinations(extents, 2):
        if set(lives[a]) & set(lives[b]):
            assert address[a] + sizes[a] <= address[b] or address[b] + sizes[b] <= address[a]
            assert image[a] is not image[b]


def test_a_wide_tensor_is_wrapped_to_fit_the_image_limit(engine):
    model = engine.load("y = Conv<pads=[1,1]>(x, w)", x=(2, 3, 300), w=(5, 3, 3))
    plan = engine.check(model, variant(storage="texture"), limited(engine, image_2d=64))
    assert max(r.width for r in plan.resources if isinstance(r, Image)) <= 64
