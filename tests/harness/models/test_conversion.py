"""ExecuTorch and PyTorch models. make_files.py made the .pte files, and torch's answers to them."""

import contextlib
import random
import shutil
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from backend.errors import InputError, ToolError
from backend.executorch import translate_pte
from backend.executorch.program import read_program
from backend.onnx_import import load_model
from harness.accuracy import Reference
from harness.accuracy.metrics import max_rel_error
from harness.models import converted_from, resolve_model
from harness.preflight import preflight
from tests.harness.runtimes.programs import options

FILES = Path(__file__).with_name("files")
NETWORKS = ("classifier", "encoder", "decoder")
LOWERED = [f"{name}{form}" for name in NETWORKS for form in ("", ".fp16", ".plain")]


def torch_answer(name):
    arrays = dict(np.load(FILES / f"{name.partition('.')[0]}.npz"))
    inputs = {key: arrays.pop(key) for key in list(arrays) if key.startswith("input")}
    return inputs, arrays


@pytest.mark.parametrize("name", [*LOWERED, "sundries", "rows"])
def test_a_translation_computes_what_torch_does(name):
    inputs, expected = torch_answer(name)
    model = load_model(resolve_model(str(FILES / f"{name}.pte")))
    outputs = Reference(model, inputs).outputs
    assert (model.name, converted_from(model)) == (name, "ExecuTorch")
    assert {k: v.dtype for k, v in outputs.items()} == {k: v.dtype for k, v in expected.items()}
    for key, value in expected.items():  # force_fp16 has rounded the weights
        assert max_rel_error(outputs[key], value) < (2e-3 if "fp16" in name else 1e-5)


def test_several_delegates_with_aten_ops_between_them_run_on_our_backend(bench, tmp_path):
    path = FILES / "encoder.pte"
    assert path.read_bytes().count(b"VH00") > 1
    assert "any" in {call.op for call in read_program(path.read_bytes()).calls}  # not Vulkan's
    inputs, expected = torch_answer("encoder")
    np.savez(tmp_path / "in.npz", **inputs)
    choice = ("--precision", "fp32", "--input", "in.npz", "--save-outputs", "out", "--quick")
    done = bench("run", path, *choice, "--json")
    (row,) = done.json["results"]
    assert (row["model"], row["status"], row["converted_from"]) == ("encoder", "ok", "ExecuTorch")
    assert "vkbench's backend, not ExecuTorch's" in " ".join(done.text.split())
    for key, value in expected.items():
        assert max_rel_error(np.load(row["outputs"])[key], value) < 1e-4


def test_the_cache_follows_the_files_content(tmp_path):
    path = shutil.copy(FILES / "rows.pte", tmp_path / "model.pte")
    first = resolve_model(str(path))
    made = first.stat().st_ino
    assert resolve_model(str(path)).stat().st_ino == made
    shutil.copy(FILES / "classifier.pte", path)
    assert resolve_model(str(path)).read_bytes() != first.read_bytes()


@pytest.mark.parametrize(
    ("name", "message"),
    [("xnnpack", "lowered for XnnpackBackend"), ("exotic", "do not run: aten.atan2, aten.topk")],
)
def test_other_backends_and_unknown_ops_are_named(name, message):
    with pytest.raises(InputError, match=rf"{name}\.pte: .*{message}"):
        resolve_model(str(FILES / f"{name}.pte"))


def test_a_refusal_names_the_users_file_and_not_the_cached_one():
    given = options([FILES / "rows.pte"], ["builtin"], shapes=({"input_0": (3, 4)},))
    with pytest.raises(InputError, match=r"files/rows\.pte: its input input_0 has the shape 5x4"):
        preflight(given)


def test_a_damaged_file_is_refused_without_a_traceback():
    good, chance = (FILES / "rows.pte").read_bytes(), random.Random(0)
    for size in range(0, len(good), 41):
        with pytest.raises(InputError):
            translate_pte(good[:size])
    for _ in range(200):
        bad = bytearray(good)
        bad[chance.randrange(len(bad))] = chance.randrange(256)
        with contextlib.suppress(InputError):  # damage to a weight cannot be seen
            translate_pte(bytes(bad))


@pytest.mark.parametrize("typed", ["timm:resnet18", "model.pt2"])
def test_without_torch_the_refusal_names_the_extra(typed, tmp_path, monkeypatch):
    def absent(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", absent)  # for those who do have it
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(tmp_path / "model.pt2", "w").close()
    with pytest.raises(ToolError, match=rf"{typed} needs torch.*\[torch\]"):
        resolve_model(typed)
