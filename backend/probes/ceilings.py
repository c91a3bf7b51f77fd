"""Measures the most that a GPU can do: its arithmetic, its bandwidth, and its cost a dispatch."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from backend.compiling.shader_build import Shader, compile_shaders
from backend.errors import ToolError
from backend.gpu import Gpu
from backend.plan import Binding, Buffer, Dispatch, Pipeline, Plan, Port
from backend.recipe import INT8, Recipe
from backend.runner.client import Loaded, Runner

GROUP = 128  # every Vulkan GPU allows it
TEXEL = 16  # bytes
COPY = {"COPY": 1, "GROUP": GROUP, "EACH": 4}
# Twelve independent sums hide an FMA's latency, and still fit the registers of a CPU.
ARITHMETIC = {"GROUP": GROUP, "CHAINS": 3, "EACH": 16}
FLOPS_A_STEP = 2 * 4 * ARITHMETIC["CHAINS"] * ARITHMETIC["EACH"]
FACTOR, ADDEND, LIMIT = 0.5, 1.0, 2.0  # repeating x * FACTOR + ADDEND converges to LIMIT
# A submit this long hides its overhead. lavapipe silently ends a loop after 65,535 steps.
SUBMIT_MS, LEAST_STEPS, MOST_STEPS = 8.0, 4, 30_000
# Of each of two buffers: well past the GPU's last cache.
# A software driver's shaders are slower than any memory.
COPIED_BYTES, COPIED_BYTES_BY_KIND = 32 << 20, {"discrete": 256 << 20, "cpu": 4 << 20}
DISPATCHES = 128
TIMED_S = 0.25  # long enough for clocks to rise


def measure_gflops(runner: Runner, precision: str) -> float:
    """The loop's length is an input, so that one load finds a length that suits any GPU."""
    gpu = runner.probe()
    groups = min(max(8 * Recipe(gpu).busy_lanes // GROUP, 32), gpu.limits.workgroup_count)
    size = TEXEL * GROUP * COPY["EACH"]
    arithmetic = _pipeline(precision, ARITHMETIC | ({"DOT": 1} if precision == INT8 else {}))
    plan = Plan(
        (Buffer(size, "upload"), Buffer(size), Buffer(TEXEL, "readback")),
        (_pipeline("fp32", COPY), arithmetic),
        # Copied first: on a discrete GPU, every invocation would read the input across the bus.
        (_dispatch(0, 0, 1, groups=1, texels=1), _dispatch(1, 1, 2, groups, texels=1)),
        (Port("loop", (3,), "float32", 0),),
        (Port("total", (4,), "float32", 2),),
        features=Recipe(gpu, precision).features,
    )
    steps = LEAST_STEPS
    with _loaded(runner, plan, _loop(steps)) as loaded:
        loaded.run(1)  # a driver may finish compiling here
        while steps < MOST_STEPS and (ms := _gpu_ms(loaded, 2)) < SUBMIT_MS:
            steps = min(int(steps * min(1.5 * SUBMIT_MS / ms, 16)), MOST_STEPS)
            loaded.set_inputs(_loop(steps))
        ms, total = _gpu_ms(loaded), loaded.run(1).outputs[0]["total"]
    if not np.allclose(total, LIMIT * ARITHMETIC["CHAINS"], rtol=0.01):
        raise ToolError("the GPU got the test's arithmetic wrong")
    return groups * GROUP * steps * FLOPS_A_STEP / ms / 1e6


def measure_gb_s(runner: Runner) -> float:
    """Bytes read and bytes written both count, as they do for a layer."""
    size = _copied_bytes(runner.probe())
    with _loaded(runner, _copies(size, size // TEXEL, count=2), {}) as loaded:
        loaded.run(1)  # the first touch of a page is slow
        return 2 * 2 * size / _gpu_ms(loaded) / 1e6


def measure_dispatch_us(runner: Runner) -> float:
    """Of a dispatch that does nothing, and the barrier before it."""
    with _loaded(runner, _copies(TEXEL, 0, count=DISPATCHES), {}) as loaded:
        return _gpu_ms(loaded) / DISPATCHES * 1000


def _copied_bytes(gpu: Gpu) -> int:
    a_group = TEXEL * GROUP * COPY["EACH"]
    wanted = COPIED_BYTES_BY_KIND.get(gpu.kind, COPIED_BYTES)
    return (
        min(min(wanted, gpu.limits.storage_range) // a_group, gpu.limits.workgroup_count) * a_group
    )


def _copies(size: int, texels: int, count: int) -> Plan:
    """From one buffer to another, and back."""
    groups = max(texels // (GROUP * COPY["EACH"]), 1)
    dispatches = tuple(_dispatch(0, n % 2, 1 - n % 2, groups, texels) for n in range(count))
    return Plan((Buffer(size), Buffer(size)), (_pipeline("fp32", COPY),), dispatches, (), ())


def _pipeline(precision: str, defines: Mapping[str, int]) -> Pipeline:
    (spirv,) = compile_shaders([Shader("ceiling", precision, tuple(defines.items()))]).values()
    return Pipeline(spirv, (), ("storage_buffer", "storage_buffer"), push_size=4)


def _dispatch(pipeline: int, source: int, destination: int, groups: int, texels: int) -> Dispatch:
    bindings = Binding(source), Binding(destination)
    return Dispatch(pipeline, bindings, (groups, 1, 1), struct.pack("<I", texels))


def _loop(steps: int) -> dict[str, np.ndarray]:
    return {"loop": np.array([steps, FACTOR, ADDEND], np.float32)}


@contextmanager
def _loaded(runner: Runner, plan: Plan, inputs: Mapping[str, np.ndarray]) -> Iterator[Loaded]:
    loaded = runner.load(plan, inputs)
    try:
        yield loaded
    finally:
        loaded.unload()


def _gpu_ms(loaded: Loaded, count: int = 200) -> float:
    """Near the best, since a ceiling is what the GPU does undisturbed; one timestamp may be off."""
    ms = float(np.percentile(loaded.run(count, seconds=TIMED_S).gpu_ms, 10))
    if not ms > 0:
        raise ToolError("the driver's timestamps gave no time")
    return ms
