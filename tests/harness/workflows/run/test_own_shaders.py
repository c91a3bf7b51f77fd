"""--shaders, and the sources to start from."""

import re
import shutil

import pytest

from backend.compiling.shader_build import Shader, compile_shaders
from backend.compiling.shader_sources import read_sources, write_sources
from backend.errors import InputError
from harness.request.parsing import make_options
from harness.request.variants import shaders_name
from reports.analysis.cases import groups
from reports.analysis.findings import Findings
from reports.store import open_run
from tests.harness.workflows.run import kernels


@pytest.fixture
def mine(tmp_path):
    write_sources(read_sources(), tmp_path / "mine")
    return tmp_path / "mine"


def test_edited_kernels_are_variants_with_their_own_code_layers_and_verdicts(bench, tmp_path):
    bench("build", "--sources", "same")
    assert not (tmp_path / "bench-shaders").exists()
    kernels.slow_down(shutil.copytree(tmp_path / "same", tmp_path / "slow"), 100)
    kernels.make_incorrect(shutil.copytree(tmp_path / "same", tmp_path / "bad"))
    model = kernels.save_model(tmp_path / "blocks.onnx")
    choice = ("--precision=fp32", "--shaders=builtin,same,slow,bad")
    outcome = bench("run", model, *choice, "--quick", "--json", expect=1)

    builtin, same, slow, bad = rows = outcome.json["results"]
    assert [row["shaders"] for row in rows] == ["builtin", "same", "slow", "bad"]
    assert [row["status"] for row in rows] == ["ok", "ok", "ok", "wrong"]
    assert builtin["shader_hash"] == same["shader_hash"] != slow["shader_hash"]
    assert "--shaders bad" in bad["diagnose"] and slow["diagnose"] is None
    assert "fp32 shaders=bad gives a wrong answer" in outcome.stderr
    assert "same compiles to the same code as builtin" in outcome.stderr
    (compared,) = bench("compare", "builtin", "./bad", "--json", expect=1).json["comparisons"]
    assert (compared["verdict"], compared["ratio"]) == ("wrong", None)

    # Times on a test machine prove nothing, so these are put in.
    run = open_run(bench.results)
    run.results = run.results[run.results["shaders"].isin(["builtin", "slow"])]
    run.samples["wall_ms"] = run.samples["gpu_ms"] = 1.0 + (run.samples["case"] == slow["case"])
    edited = run.layers["nodes"].map(lambda nodes: kernels.LAYER in " ".join(nodes))
    run.layers["gpu_ms"] = 0.1 + (edited & (run.layers["case"] == slow["case"]))
    found = Findings(*groups(run))
    assert found.main.verdict == "slower"
    assert re.match(f"The layer that moved most is {kernels.LAYER}.*depthwise", found.context()[0])


def test_a_compile_error_names_the_users_file_and_line(bench, mine, tmp_path):
    line = kernels.make_invalid(mine)
    model = kernels.save_model(tmp_path / "blocks.onnx")
    outcome = bench("run", model, "--precision=fp32", "--shaders=builtin,mine", expect=2)
    assert f"mine/{kernels.KERNEL}:{line}: error: 'undeclared_name'" in outcome.stderr
    assert not list(bench.results.glob("runs/*"))


def test_a_built_in_kernel_includes_the_users_file(tmp_path):
    shader = Shader("probe", "fp32", (("TEXTURE", 0),), folder=tmp_path)
    (tmp_path / "precision.glsl").write_text("\ufeff// mine\n#error first\n", encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(f"{tmp_path}/precision.glsl:2: error")):
        compile_shaders([shader])


def test_sources_never_overwrite_an_edit(bench, mine):
    kernels.make_incorrect(mine)
    edited = (mine / kernels.KERNEL).read_text()
    assert "would be overwritten" in bench("build", "--sources", mine, expect=2).stderr
    assert (mine / kernels.KERNEL).read_text() == edited


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (None, "is not one"),
        ("notes.txt", "no file that replaces"),
        ("depthwize.comp", "Did you mean depthwise.comp"),
    ],
)
def test_a_folder_that_would_change_nothing_is_refused(tmp_path, file, message):
    if file:
        (tmp_path / "mine").mkdir()
        (tmp_path / "mine" / file).touch()
    with pytest.raises(InputError, match=message):
        read_sources(tmp_path / "mine")


def test_folders_get_short_names_that_differ():
    given = "builtin,/a/kernels,/b/kernels,/c/builtin,/d/my edit,/d/../d/my edit"
    axes = make_options("run", (), {"shaders": given}).axes
    names = [shaders_name(folder, axes) for folder in axes.shaders]
    assert names == ["builtin", "a-kernels", "b-kernels", "c-builtin", "my_edit"]
