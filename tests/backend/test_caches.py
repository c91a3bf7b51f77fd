"""The cache's limit, runs that share it, and the plans and weights that are kept apart."""

import os
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnx import helper

from backend.cache import cache_dir
from backend.compiling.shader_sources import read_sources
from backend.onnx_import import load_model
from backend.planning.plan_cache import cached_plan
from backend.planning.planner import make_plan
from backend.recipe import Choice
from harness.accuracy.cpu import run_on_cpu
from harness.accuracy.survey import survey
from tests.backend.graphs import save_model, variant

# Uses a file of 1,000 bytes for each digit on a line of stdin, and answers with an empty line.
USER = """
import sys
from backend.cache import cached_file
for line in sys.stdin:
    for digit in line.strip():
        content = digit.encode() * 1000
        path = cached_file("weights", digit * 64, lambda draft: draft.write_bytes(content))
        assert path.read_bytes() == content
    print(flush=True)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("VKBENCH_CACHE_GB", "3.5e-6")  # three files
    return tmp_path / "cache"


def start():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", USER], text=True, **pipes)


def use(digits):
    user = start()
    user.communicate(digits)
    assert user.returncode == 0


def kept(cache):
    return "".join(sorted(path.name[0] for path in (cache / "weights").iterdir()))


def age(cache):
    """The files become hours old, the lowest digit the oldest."""
    for number, path in enumerate(sorted((cache / "weights").iterdir())):
        os.utime(path, (0, time.time() - 3600 * (10 - number)))


def test_the_least_recently_used_files_go_and_the_users_own_stay(cache):
    use("123")
    (cache / "weights" / "mine.bin").write_bytes(bytes(9000))
    killed = cache / ".vkbench-making-x"
    killed.mkdir()
    os.utime(killed, (0, 0))
    age(cache)
    use("14")
    assert kept(cache) == "134m" and not killed.exists()


def test_what_a_run_is_using_outlasts_other_runs_and_clean_until_it_dies(cache, bench):
    use("123")
    age(cache)
    with start() as running:
        print("1", file=running.stdin, flush=True)
        running.stdout.readline()
        use("456")
        assert kept(cache) == "1456"
        bench("clean", "--device", "host")
        assert "1" in kept(cache)
        running.kill()
    bench("clean", "--device", "host")
    assert kept(cache) == ""


def test_runs_that_fill_one_small_cache_at_once_all_get_whole_files(cache):
    users = [start() for _ in range(4)]
    for number, user in enumerate(users):
        print("0123456789"[:: (-1) ** number] * 20, file=user.stdin, flush=True)
    for user in users:
        user.communicate()
    assert [user.returncode for user in users] == [0] * 4


def test_a_kept_plan_is_always_the_one_that_would_be_made(tmp_path):
    def product(weight, rows=4):
        path = save_model(tmp_path / "m.onnx", "y = MatMul(x, w)", x=("n", 8), w=[[weight] * 8] * 8)
        return load_model(path, {"x": (rows, 8)})

    model, own = product(1.0), variant(shaders=tmp_path / "own")
    own.shaders.mkdir()
    plans = []

    def check(*choice):
        plans.append(make_plan(*choice))
        assert cached_plan(*choice) == cached_plan(*choice) == plans[-1]

    check(model, variant())
    check(product(2.0), variant())
    check(product(1.0, rows=5), variant())
    check(model, variant(precise=frozenset({"make_y"}), workgroup=32))
    choices = {model.fused_graph.ops[0].tuning_key: Choice("direct", 1, 1, 1, 32)}
    check(model, variant(choices=choices))
    for number in range(2):
        text = read_sources()["pack.comp"].text + b"float unused%d;" % number
        (own.shaders / "pack.comp").write_bytes(text)
        check(model, own)
    assert len(set(plans)) == len(plans)


def test_a_kept_plan_that_lost_its_weights_or_its_end_is_made_again(tmp_path, cache):
    model = load_model(save_model(tmp_path / "m.onnx", "y = MatMul(x, w)", x=(4, 8), w=(8, 8)))
    choice = model, variant()
    plan = cached_plan(*choice)
    plan.weights.unlink()
    assert cached_plan(*choice) == plan and plan.weights.exists()
    (saved,) = (cache_dir() / "plans").iterdir()
    saved.write_bytes(saved.read_bytes()[:100])
    assert cached_plan(*choice) == plan and saved.stat().st_size > 100


@pytest.mark.parametrize("form", ["initializer", "input too", "node"])
def test_weights_beside_the_graph_give_the_same_answers_and_facts(tmp_path, form):
    body, whole = "a = MatMul(x, w); y = MatMul(a, whole)", np.eye(64) * -3
    path = save_model(tmp_path / "m.onnx", body, x=(2, 64), w=(64, 64), whole=whole)
    saved = onnx.load(path)
    if form == "input too":
        saved.graph.input.append(helper.make_tensor_value_info("w", 1, (64, 64)))
    elif form == "node":
        value = saved.graph.initializer.pop(0)
        saved.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=value))
    onnx.save(saved, path)
    model, inputs = load_model(path), {"x": np.ones((2, 64), np.float32)}
    assert set(model.weights) == {"w", "whole"} and model.skeleton.ByteSize() < 1000
    (expected,) = run_on_cpu("saved", saved, [inputs])
    for proto, weights in (model.skeleton, model.weights), (model.proto, {}):
        (found,) = run_on_cpu("m", proto, [inputs], weights)
        np.testing.assert_allclose(found["y"], expected["y"], atol=1e-5)
    facts, before = survey("m", model.skeleton, inputs, model.weights), survey("m", saved, inputs)
    assert [facts[name] for name in model.weights] == [before[name] for name in model.weights]
