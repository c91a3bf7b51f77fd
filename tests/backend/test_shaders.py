import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import shaders
from backend.compiling.shader_build import Shader, compile_shaders
from backend.errors import ToolError
from backend.gpu import FLOAT16, Gpu
from backend.planning.planner import write_shaders
from backend.probes import precision as precision_probe
from backend.recipe import STORAGES
from tests.backend.graphs import variant

PHONE = Gpu("phone", features=(FLOAT16,))
ARITHMETIC = re.compile(r"(%\w+) = Op(?:FAdd|FSub|FMul|FDiv|VectorTimesScalar|ExtInst %v4\w+) .*")
ONLY_MOVE_VALUES = {"pack", "unpack", "remap", "concat", "gather", "merge", "scatter"}
IN_FP32 = {"function", "sample", "scan"}
# test_quantized.py has the models for these.
QUANTIZED = {"quantize", "extremes", "lookup"} | {
    f"{kernel}_{kind}" for kernel in ("conv", "depthwise") for kind in ("codes", "int8")
}


def built(model, chosen, folder):
    """Each shader's kernel and assembly. Each must be valid."""
    for path in write_shaders(model, replace(chosen, gpu=PHONE), folder):
        subprocess.run(["spirv-val", "--target-env", "vulkan1.1", path], check=True)
        yield path.name.split("-")[0], subprocess.check_output(["spirv-dis", path], text=True)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("precision", ["mediump", "lowp"])
def test_relaxed_kernels_have_relaxed_arithmetic(every_kernel, tmp_path, precision, storage):
    kernels = set()
    for kernel, text in built(every_kernel, variant(precision, storage), tmp_path):
        kernels.add(kernel)
        relaxed = set(re.findall(r"OpDecorate (%\w+) RelaxedPrecision", text))
        arithmetic = {match[1]: match[0] for match in ARITHMETIC.finditer(text)}
        needed = relaxed if kernel in ONLY_MOVE_VALUES else relaxed & set(arithmetic)
        assert bool(needed) != (kernel in IN_FP32), kernel
        if kernel in ("conv", "depthwise", "separable", "matmul"):
            products = {name for name, line in arithmetic.items() if " Fma " in line}
            assert products and products <= relaxed, kernel
    sources = {path.stem for path in shaders.SOURCE_DIR.glob("*.comp")}
    assert kernels == sources - {"probe", "ceiling"} - QUANTIZED


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("precision", ["fp32", "highp"])
def test_full_precision_kernels_have_nothing_relaxed(every_kernel, tmp_path, precision, storage):
    for kernel, text in built(every_kernel, variant(precision, storage), tmp_path):
        assert "RelaxedPrecision" not in text, kernel
        assert re.findall(r"OpCapability (\w+)", text) == ["Shader"], kernel


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    "settings", [{"precision": "f16"}, {"precision": "mediump", "emulated": True}]
)
def test_convolutions_multiply_in_half(every_kernel, tmp_path, settings, storage):
    dict(built(every_kernel, variant(storage=storage, **settings), tmp_path))
    for kernel in ("conv", "depthwise", "separable", "matmul"):
        # With its constants fixed, the activations that it does not use drop out.
        freeze = ["spirv-opt", "--freeze-spec-const", "--fold-spec-const-op-composite", "-O"]
        spirv = subprocess.check_output([*freeze, next(tmp_path.glob(f"{kernel}-*")), "-o", "-"])
        text = subprocess.check_output(["spirv-dis"], input=spirv).decode()
        assert set(re.findall(r"OpExtInst (%\w+) %\w+ Fma", text)) == {"%v4half"}


@pytest.mark.parametrize(
    ("precision", "emulated", "in_half"),
    [
        ("highp", False, False),
        ("mediump", False, False),
        ("mediump", True, True),
        ("f16", False, True),
    ],
)
def test_the_probe_tells_half_arithmetic_on_lavapipe(engine, precision, emulated, in_half):
    plan = precision_probe.probe_plan(precision, engine.gpu, emulated)
    (outputs,) = engine.runner.load(plan, precision_probe.PROBE_INPUTS).run(1).outputs
    assert outputs["sum"].tolist() == [1 if in_half else 1 + 2**-6] * 4
    assert precision_probe.computed_in_half(outputs) == in_half


def test_an_edited_include_is_compiled_again(tmp_path, monkeypatch):
    shader = Shader("elementwise", "fp32", (("TEXTURE", 0),))
    before = compile_shaders([shader])
    monkeypatch.setattr(shaders, "SOURCE_DIR", shutil.copytree(shaders.SOURCE_DIR, tmp_path / "s"))
    assert compile_shaders([shader]) == before
    include = shaders.SOURCE_DIR / "functions.glsl"
    include.write_text(include.read_text().replace("10.0", "11.0"))
    assert compile_shaders([shader]) != before


def test_without_glslc_the_install_command_is_given(tmp_path, monkeypatch):
    for name in ("PATH", "VULKAN_SDK", "ANDROID_NDK_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(ToolError, match="apt-get install glslc"):
        compile_shaders([Shader("pack", "fp32")])
