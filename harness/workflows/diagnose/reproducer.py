"""Writes a folder with which a driver's maker can see a fault, given nothing but adb."""

import json
import shutil
import struct
from dataclasses import asdict, replace
from pathlib import Path
from string import Template

import numpy as np
import onnx

from backend.compiling.shader_build import compile_shaders
from backend.compiling.shader_sources import INCLUDE, KERNEL, read_sources, write_sources
from backend.planning.planner import plan_shaders
from backend.recipe import Recipe
from backend.runner.build import runner_binary
from backend.runner.client import HEADER, MAGIC, Request, patience_s
from backend.runner.encoding import encode_plan, port_size
from harness.layers.comparison import MASK
from harness.support.files import save_arrays
from harness.workflows.diagnose.shrinking import Failure
from harness.workflows.diagnose.tester import Tester

FILES = Path(__file__).with_name("reproducer_files")
USAGE = {"check.sh": "sh check.sh", "run.sh": "sh run.sh [-s SERIAL]"}
MOST_CHECKED = 4096  # values; a phone's shell compares them one at a time
LARGEST_WORD = 2**31 - 1  # in that shell's arithmetic
NO_TIME_LIMIT = 2**63


def write_reproducer(
    folder: Path, failure: Failure, recipe: Recipe, tester: Tester, finding: str
) -> None:
    plan, gpu, device = failure.plan, recipe.gpu, tester.session.device
    target = device.runner_target()
    folder.mkdir(parents=True)
    onnx.save(failure.model.proto, folder / "graph.onnx")
    save_arrays(folder / "inputs.npz", failure.inputs)
    save_arrays(folder / "expected.npz", failure.expectation.values)
    save_arrays(folder / "actual.npz", failure.outputs)
    _write_shaders(folder, failure, recipe)
    facts = {"model": device.model, "os_build": device.os_build, **asdict(recipe)}
    facts["precise"] = sorted(recipe.precise)
    (folder / "device.json").write_text(json.dumps(facts, indent=2, default=str))

    (folder / "weights.bin").write_bytes(plan.weights.read_bytes() if plan.weights else b"")
    requests = {
        Request.LOAD: encode_plan(plan, failure.inputs, "weights.bin", patience_s()),
        Request.RUN: struct.pack("<IIIQ", 0, tester.repeats.count, 1, NO_TIME_LIMIT),
        Request.QUIT: b"",
    }
    frames = (HEADER.pack(MAGIC, kind, len(body)) + body for kind, body in requests.items())
    (folder / "request.bin").write_bytes(b"".join(frames))
    tensor = _write_allowed(folder / "allowed.txt", failure, tester.repeats.loads)
    programs = {name: FILES / name for name in ("check.sh", device.replay_script)}
    programs["runner"] = runner_binary(target)
    for name, source in programs.items():
        shutil.copyfile(source, folder / name)
        (folder / name).chmod(0o755)
    readme = Template((FILES / "README.txt").read_text()).substitute(
        gpu=gpu.name,
        driver=gpu.driver,
        finding=finding,
        model=failure.model.name,
        how=USAGE[device.replay_script],
        most=MOST_CHECKED,
        tensor=tensor,
        nodes=len(failure.model.proto.graph.node),
        target=target,
    )
    (folder / "README.txt").write_text(readme, encoding="utf-8")


def _write_shaders(folder: Path, failure: Failure, recipe: Recipe) -> None:
    built = compile_shaders(plan_shaders(failure.model, recipe))
    kernels = {shader.kernel + KERNEL for shader in built}
    sources = read_sources(recipe.shaders)
    used = {name: s for name, s in sources.items() if name in kernels or name.endswith(INCLUDE)}
    write_sources(used, folder / "glsl")
    (folder / "spirv").mkdir()
    builds = []
    for shader, spirv in built.items():
        (folder / "spirv" / f"{shader.name}.spv").write_bytes(spirv)
        defines = ((f"PRECISION_{shader.precision.upper()}", 1), *shader.defines)
        flags = " ".join(f"-D{name}={value}" for name, value in defines)
        builds.append(f"{shader.name}.spv: {shader.kernel}{KERNEL} {flags}\n")
    (folder / "glsl" / "builds.txt").write_text("".join(builds))
    names = {spirv: f"spirv/{shader.name}.spv" for shader, spirv in built.items()}
    plan = asdict(replace(failure.plan, weights=Path("weights.bin"), readouts=()))

    def text(value: object) -> str:
        return names.get(value, value.hex()) if isinstance(value, bytes) else str(value)

    (folder / "plan.json").write_text(json.dumps(plan, indent=1, default=text))


def _write_allowed(path: Path, failure: Failure, loads: int) -> str:
    """The range of each value in a window around the worst, as check.sh reads it."""
    name, comparison = failure.worst()
    ports = failure.plan.outputs
    before = ports[: [port.name for port in ports].index(name)]
    first = max(0, int(comparison.ratios.argmax()) - MOST_CHECKED // 2)
    window = slice(first, first + MOST_CHECKED)
    expected = comparison.expected.ravel()[window]
    dtype = comparison.actual.dtype
    is_float = dtype.kind == "f"
    magnitude = 2 ** (8 * dtype.itemsize - 1) - 1 if is_float else 0  # all bits but the sign
    layout = (
        loads,
        sum(map(port_size, ports)),
        sum(map(port_size, before)) + dtype.itemsize * first,
        first,
        len(expected),
        "u" if dtype.kind == "u" else "d",
        dtype.itemsize,
        magnitude,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.array([end.ravel()[window] for end in comparison.ends])
        if is_float:
            bits = ends.astype(dtype).view(f"i{dtype.itemsize}")
            ends = np.where(bits < 0, -(bits & magnitude), bits)
        else:
            ends = np.array([np.ceil(ends[0]), np.floor(ends[1])])
    unjudged = ~np.isfinite(expected) | (expected <= MASK)
    ends = np.where(unjudged, [[-LARGEST_WORD], [LARGEST_WORD]], ends)
    ends = ends.clip(-LARGEST_WORD, LARGEST_WORD).astype(int)
    rows = zip(*ends, range(first, first + len(expected)), expected, strict=True)
    path.write_text(
        "".join(" ".join(map(str, row)) + "\n" for row in (layout, *rows)), newline="\n"
    )
    return name
