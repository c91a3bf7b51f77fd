from dataclasses import replace

import pytest

from backend.errors import InputError
from backend.gpu import ROBUST_ACCESS, Gpu
from device_profiles import load_profile
from harness.request.parsing import make_options
from harness.request.values import parse_shapes
from harness.request.variants import expand, file_name

GPU = Gpu("any", features=(ROBUST_ACCESS,))


def names(profile="pixel10", gpu=GPU, **choices):
    axes = make_options("run", (), choices).axes
    return [file_name(v) for v in expand(axes, load_profile(profile), gpu)]


def test_defaults_come_from_the_profile():
    assert names() == [f"{p}-texture-wg32-optimal-robust" for p in ("fp32", "highp", "mediump")]
    assert names(gpu=replace(GPU, features=()), precision="fp32") == ["fp32-texture-wg32-optimal"]


def test_lists_multiply_but_tiling_does_not_multiply_buffers():
    found = names(
        precision="highp,f16,highp",
        storage=["buffer", "texture"],
        workgroup=[32, "64, 128"],
        tiling="optimal,linear",
        robust=[True, False],
    )
    assert len(found) == len(set(found)) == 2 * (1 + 2) * 3 * 2


def test_only_relaxed_variants_are_emulated():
    found = names(precision="highp,mediump,lowp", emulate_mediump=True)
    assert ["emulated" in name for name in found] == [False, True, True]


def test_inputs_sweep_together():
    assert parse_shapes(["ids=1x8", "mask=1x8", "ids=1x16", "mask=1x16", "a=b=3"]) == (
        {"ids": (1, 8), "mask": (1, 8), "a=b": (3,)},
        {"ids": (1, 16), "mask": (1, 16), "a=b": (3,)},
    )
    with pytest.raises(InputError, match="ids has 3, mask has 2"):
        parse_shapes("ids=1,ids=2,ids=3,mask=1,mask=2")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--precision medium", "Did you mean mediump?"),
        ("--precision fp32,", "not ''"),
        ("--storage image", "buffer, texture"),
        ("--workgroup 0", "--workgroup"),
        ("--workgroup 8x8", "not '8x8'"),
        ("--robust yes", "on, off"),
        ("--shape 1x3", "NAME=1x3x224x224"),
        ("--shape x=1x0", "not 'x=1x0'"),
        ("--max-error nan", "--max-error"),
        ("--seconds 0", "--seconds"),
        ("--processes -1", "--processes"),
        ("--sustained inf", "--sustained"),
        ("--max-wait -1", "--max-wait"),
        ("--precision fp32 --emulate-mediump", "needs mediump"),
    ],
)
def test_a_bad_option_gets_one_line_and_exit_2(bench, arguments, said):
    outcome = bench("run", *arguments.split(), expect=2)
    assert said in outcome.stderr and outcome.stderr.count("\n") == 1
    assert not outcome.stdout and not bench.results.exists()


def test_help_has_examples_and_imports_nothing_heavy(bench):
    code = (
        "import atexit, sys; from harness.cli import main\n"
        "heavy = {'numpy', 'pandas', 'onnx', 'matplotlib', 'scipy', 'adbutils'}\n"
        "atexit.register(lambda: print(sorted(heavy & set(sys.modules)))); main()"
    )
    for command in ([], ["run"], ["build"], ["compare"], ["report"], ["models"]):
        text = bench.python(code, *command, "--help").finish().stdout
        assert "Examples:" in text and text.endswith("\n[]\n")


def test_a_bug_of_ours_does_not_exit_as_a_regression(bench):
    code = "import harness.cli.commands.models as m; m.command = lambda: 1 / 0"
    code += "; import harness.__main__"
    running = bench.python(code, "models")
    _, said = running.communicate()
    assert (running.returncode, "ZeroDivisionError" in said, "a bug" in said) == (3, True, True)
