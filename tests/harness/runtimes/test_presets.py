"""The presets, on scripts that take each program's flags and print in its format."""

import pytest

from tests.harness.runtimes.programs import describe, results
from tests.harness.small_models import save_conv

NCNN = """[ "$3 $4 $5 $6 $7" = "2 0 0 param=./m.param shape=[16,16,3]" ] || exit 1
echo "{} ./m.param  min =    4.10  max =    5.00  avg =    4.25" | tr '|' '\\n' >&2"""
NCNN_GPU = "[0 Mali-G715]  queueC=0[2]  queueT=0[2]  rebar=1  r-score=20|"
LITERT = """[ "$1 $2" = "--graph=./m.tflite --use_gpu=true" ] || exit 1
echo "INFO: {}"
echo "INFO: Inference timings in us: Init: 5811, First inference: 67743, Warmup (avg): 65539, \
Inference (avg): 1.25e+06" """
APPLIED = "Explicitly applied GPU delegate, and the model graph will be"
EXECUTORCH = """n=${2#--num_executions=}
echo "I 00:00:00.001105 executorch:executor_runner.cpp:779] Iteration 1 of $n: 900.000000 ms"
for i in $(seq 2 $n); do echo "I executorch:executor_runner.cpp] Iteration $i of $n: 7.5 ms"; done
echo "I executorch:executor_runner.cpp:789] Model executed successfully $n time(s) in 999.0 ms." """

# The preset, the script, the model's content, and the time or the reason for failing.
CASES = {
    "ncnn": ("ncnn", NCNN.format(NCNN_GPU), "", 4.25),
    "ncnn-cpu": ("ncnn", NCNN.format("no vulkan device|"), "", "fell back to the CPU"),
    "ncnn-unread": ("ncnn", NCNN.format(NCNN_GPU + "network graph not ready|"), "", "not load"),
    "litert": ("litert", LITERT.format(f"{APPLIED} completely executed"), "", 1250),
    "litert-part": ("litert", LITERT.format(f"{APPLIED} partially executed"), "", "only a part"),
    "litert-cpu": ("litert", LITERT.format("GPU acceleration is unsupported"), "", "took none"),
    "et": ("executorch", EXECUTORCH, "VulkanBackend aten.add.Tensor", 7.5),
    "et-part": ("executorch", EXECUTORCH, "VulkanBackend aten::mean", "some operators"),
    "et-cpu": ("executorch", EXECUTORCH, "XnnpackBackend", "no Vulkan delegate"),
    "et-allowed": ("executorch", EXECUTORCH, "XnnpackBackend", 7.5),
    "et-quiet": ("executorch", "", "VulkanBackend", "EXECUTORCH_ENABLE_LOGGING"),
}
MODELS = {"ncnn": "m.param", "litert": "m.tflite", "executorch": "m.pte"}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("presets"), []
    for name, (preset, script, content, _) in CASES.items():
        keys = {"model": MODELS[preset], "outputs": "", "allow_cpu": name.endswith("allowed")}
        files.append(describe(folder / name, name, script, preset=preset, **keys))
        (folder / name / MODELS[preset]).write_text(content)
    return results([save_conv(folder / "conv.onnx")], files)


@pytest.mark.parametrize("name", CASES)
def test_a_preset_reads_the_time_or_says_what_went_wrong(rows, name):
    row, expected = rows[name], CASES[name][-1]
    if isinstance(expected, str):
        assert row.status == "failed" and expected in row.reason, row.reason
    else:
        assert (row.status, row.median_ms) == ("unchecked", expected), row.reason


def test_warm_up_is_left_out_and_allowed_cpu_work_is_still_said(rows):
    assert rows["et"].p90_ms == 7.5 and "CPU" not in rows["et"].time_covers
    assert "on the CPU (the model has no Vulkan delegate" in rows["et-allowed"].time_covers
