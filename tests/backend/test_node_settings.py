"""Plans in which nodes have a precision and a storage of their own."""

import random

import pytest

from backend.errors import UnsupportedError
from backend.gpu import FLOAT16
from backend.plan import Image
from backend.planning.planner import make_plan, plan_shaders
from backend.recipe import FLOAT_PRECISIONS, STORAGES, NodeSettings
from tests.backend.graphs import variant


@pytest.fixture
def chain(engine):
    return engine.load(
        "a = Conv(x, w); b = MaxPool<kernel_shape=[2,2]>(a); y = Softmax<axis=1>(b)",
        x=(1, 4, 6, 6),
        w=(8, 4, 3, 3),
    )


def test_one_node_takes_its_own_precision_and_storage(engine, chain):
    recipe = variant("highp", gpu=engine.gpu, by_node={"make_b": NodeSettings("f16", "texture")})
    plan = engine.check(chain, recipe)
    precisions = {shader.kernel: shader.precision for shader in plan_shaders(chain, recipe)}
    assert [precisions[kernel] for kernel in ("conv", "pool", "softmax")] == [
        "highp",
        "f16",
        "highp",
    ]
    written = [plan.resources[dispatch.bindings[1].resource] for dispatch in plan.dispatches]
    assert [isinstance(one, Image) for one in written] == [False, False, True, False, False]
    assert plan.features == (FLOAT16,)


def test_a_gpu_needs_the_features_of_every_node(chain):
    with pytest.raises(UnsupportedError, match=FLOAT16):
        make_plan(chain, variant(by_node={"make_b": NodeSettings("f16")}))


def test_precise_is_the_fp32_case(chain):
    own = make_plan(chain, variant("highp", by_node={"make_a": NodeSettings("fp32")}))
    assert own == make_plan(chain, variant("highp", precise=frozenset({"make_a"})))
    assert own != make_plan(chain, variant("highp"))


def test_a_fused_layer_takes_the_safest_precision_and_the_last_storage():
    by_node = {"a": NodeSettings("highp", "buffer"), "b": NodeSettings("f16", "texture")}
    recipe = variant(by_node=by_node)
    assert (recipe.precision_of("abc"), recipe.storage_of("abc")) == ("highp", "texture")


@pytest.mark.parametrize("seed", range(3))
def test_any_mixture_is_right(engine, every_kernel, seed):
    pick = random.Random(seed).choice
    names = ["x", "x2", *(node.name for node in every_kernel.proto.graph.node)]
    by_node = {name: NodeSettings(pick(FLOAT_PRECISIONS), pick(STORAGES)) for name in names}
    engine.check(every_kernel, variant("f16", pick(STORAGES), by_node=by_node))
