"""The runner refuses a bad plan before the driver sees it, and carries on."""

import random
import struct
import subprocess
from dataclasses import replace

import pytest

from backend.errors import ToolError
from backend.gpu import FLOAT16, ROBUST_ACCESS
from backend.plan import Binding, Buffer, Image, LayerInfo, Port
from backend.runner.build import C_FLAGS, c_sources, write_vulkan_header
from backend.runner.client import Request, Runner
from backend.runner.encoding import encode_plan
from backend.runner.local import LocalChannel
from tests import strict_driver
from tests.backend.runner.toy_plan import INPUTS, SHAPE, SIZE, is_right


def swapped(items, index, item):
    return (*items[:index], item, *items[index + 1 :])


def edited(plan, field, index, **changes):
    items = getattr(plan, field)
    return replace(plan, **{field: swapped(items, index, replace(items[index], **changes))})


def bad_plans(plan):
    """What the message must say, and the plan. The limits are those of the Android baseline."""

    def resource(index, new):
        return replace(plan, resources=swapped(plan.resources, index, new))

    def binding(index, new, base=plan):
        bindings = swapped(plan.dispatches[0].bindings, index, new)
        return edited(base, "dispatches", 0, bindings=bindings)

    return [
        ("offset 16, and this GPU needs a multiple of 256", binding(2, Binding(2, 16, 16))),
        ("offset 64, and this GPU needs a multiple of 256", binding(1, Binding(1, 64, 16))),
        ("past the end of buffer 2", binding(2, Binding(2, 256, 272))),
        ("past the end of buffer 2", binding(2, Binding(2, 256, 2**64 - 1))),
        ("limit is 16384", binding(2, Binding(2), resource(2, Buffer(20000)))),
        ("missing resource", binding(0, Binding(5))),
        ("wrong kind", binding(0, Binding(3))),
        ("wrong kind", binding(3, Binding(0))),
        ("number of bindings", edited(plan, "dispatches", 0, bindings=())),
        ("missing pipeline", edited(plan, "dispatches", 0, pipeline=2)),
        ("has 65536 groups", edited(plan, "dispatches", 0, groups=(1, 65536, 1))),
        ("has 0 groups", edited(plan, "dispatches", 0, groups=(1, 1, 0))),
        ("pipeline declares 0", edited(plan, "pipelines", 1, push_size=0)),
        ("up to 128", edited(plan, "pipelines", 1, push_size=132)),
        ("not SPIR-V", edited(plan, "pipelines", 1, spirv=bytes(40))),
        ("more descriptors", edited(plan, "pipelines", 1, descriptors=("storage_buffer",) * 5)),
        ("4097 by 8.*is 4096", resource(3, Image(4097, 8, "rgba32f"))),
        ("linear tiling is 0", resource(3, Image(8, 8, "rgba32f", linear=True))),
        ("has 0 bytes", resource(1, Buffer(0))),
        ("smaller than its content", resource(2, Buffer(272, content=bytes(273)))),
        ("cannot have that content", resource(0, Buffer(SIZE, "upload", b"1234"))),
        ("too short", resource(1, Buffer(SIZE, content=13))),
        ("outside the weights file", replace(plan, weights=None)),
        ("No such file", replace(plan, weights=plan.weights.with_name("gone"))),
        ("input does not fit", edited(plan, "inputs", 0, resource=1)),
        ("output does not fit", replace(plan, outputs=(Port("y", SHAPE, "float64", 4),))),
        ("no dispatch", replace(plan, dispatches=())),
        ("lacks robustBufferAccess", replace(plan, features=(ROBUST_ACCESS,))),
        ("lacks shaderFloat16", replace(plan, features=(FLOAT16,))),
        ("feature shaderFloat, which", replace(plan, features=("shaderFloat",))),
    ]


def test_each_bad_plan_is_refused_by_name(start, plan, log):
    with start("baseline", robust=0, linear_images="none") as runner:
        for message, bad in bad_plans(plan):
            with pytest.raises(ToolError, match=message):
                runner.load(bad, INPUTS)
        assert is_right(runner.load(plan, INPUTS).run(1))
    assert log.read_text() == ""


def test_a_refusal_names_the_node(start, plan):
    layers = (LayerInfo(("mul",), "multiply", 0, 0), LayerInfo(("mul_1", "add"), "rescale", 0, 0))
    plan = edited(replace(plan, layers=layers), "dispatches", 1, layer=1)
    with start() as runner, pytest.raises(ToolError, match="rescale kernel, for mul_1, add"):
        runner.load(edited(plan, "pipelines", 1, spirv=bytes(40)), INPUTS)


@pytest.fixture(scope="module")
def sanitized_binary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanitized")
    write_vulkan_header(folder)
    flags = [*C_FLAGS, "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    command = ["cc", *flags, "-isystem", folder, *c_sources(), "-pthread", "-ldl"]
    subprocess.run([*command, "-o", folder / "runner"], check=True)
    return folder / "runner"


def mutations(good, count):
    chance = random.Random(3)
    edges = [0, 1, 2, 3, 4, 5, 33, 255, 4096, 65536, 2**31 - 1, 2**31, 2**32 - 4, 2**32 - 1]
    for at in range(0, len(good), 4):
        for value in chance.sample(edges, 3):
            yield good[:at] + struct.pack("<I", value) + good[at + 4 :]
    for _ in range(count):
        bad = bytearray(good)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(bad))
            bad[at : at + chance.choice([0, 1, 1, 4])] = chance.randbytes(chance.choice([0, 1, 4]))
        yield bytes(bad)


def test_truncated_and_mutated_plans_under_sanitizers(sanitized_binary, tmp_path, plan, log):
    # The driver does not free all that it allocates, so leaks are not looked for.
    environment = strict_driver.install(tmp_path / "driver", "baseline", memory_limit=64 << 20)
    environment["ASAN_OPTIONS"] = "detect_leaks=0:allocator_may_return_null=1"
    good = encode_plan(plan, INPUTS, str(plan.weights), 60)
    with Runner(LocalChannel([sanitized_binary], environment), str) as runner:

        def accepts(request, body):
            try:
                return runner.request(request, body, "serve it")
            except ToolError as error:
                assert runner.alive, f"{error}\n{log.read_text()}"
                return None

        assert all(accepts(Request.LOAD, good[:size]) is None for size in range(len(good)))
        outcomes = []
        for bad in mutations(good, 1000):
            # One that changes only data is still a valid plan, and loads.
            outcomes.append(accepts(Request.LOAD, bad))
            if outcomes[-1]:
                assert accepts(Request.UNLOAD, outcomes[-1][:4]) == b""
        assert outcomes.count(None) > len(outcomes) / 2

        loaded = runner.load(plan, INPUTS)
        for request in (Request.RUN, Request.TIME_DISPATCHES, Request.SET_INPUTS, 99):
            for body in (b"", bytes(4), b"\xff" * 20, bytes(4) + b"\xff" * 16):
                assert accepts(request, body) is None
        assert is_right(loaded.run(3))
        assert loaded.time_dispatches(2).shape == (2, 2)
    assert log.read_text() == ""
