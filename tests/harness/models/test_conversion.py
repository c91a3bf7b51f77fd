"""ExecuTorch and PyTorch models. make_files.py made the .pte files, and torch's answers to them."""

import shutil
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx
import pytest

from backend.errors import InputError, ToolError
from backend.executorch import translate_pte
from backend.onnx_import import load_model
from harness.accuracy import Reference
from harness.accuracy.metrics import max_rel_error
from harness.models import converted_from, resolve_model
from harness.preflight import preflight
from tests.harness.runtimes.programs import options

FILES = Path(__file__).with_name("files")
REFUSED = {
    "rows.xnnpack": "lowered for XnnpackBackend",
    "exotic": r"do not run: aten.atan2, aten.sort. .* ExecuTorch 1\.4 to 1\.7",
}
LOWERED = sorted(file for file in FILES.rglob("*.pte") if file.stem not in REFUSED)


def torch_answer(name):
    arrays = dict(np.load(FILES / f"{name.partition('.')[0]}.npz"))
    inputs = {key: arrays.pop(key) for key in list(arrays) if key.startswith("input")}
    return inputs, arrays


@pytest.mark.parametrize("file", LOWERED, ids=lambda file: str(file.relative_to(FILES)))
def test_a_translation_computes_what_torch_does(file):
    name = file.stem
    inputs, expected = torch_answer(name)
    model = load_model(resolve_model(str(file)))
    outputs = Reference(model, inputs).outputs
    assert (model.name, converted_from(model)) == (name, "ExecuTorch")
    assert {k: v.dtype for k, v in outputs.items()} == {k: v.dtype for k, v in expected.items()}
    for key, value in expected.items():  # force_fp16 has rounded the weights
        assert max_rel_error(outputs[key], value) < (2e-3 if "fp16" in name else 1e-5)


def test_several_delegates_with_aten_ops_between_them_run_on_our_backend(bench, tmp_path):
    path = FILES / "sundries.pte"
    assert path.read_bytes().count(b"VH00") > 1
    assert b"aten::" in path.read_bytes()  # a delegate's own names have dots
    inputs, expected = torch_answer("sundries")
    np.savez(tmp_path / "in.npz", **inputs)
    choice = ("--precision", "fp32", "--input", "in.npz", "--save-outputs", "out", "--quick")
    done = bench("run", path, *choice, "--json")
    (row,) = done.json["results"]
    assert (row["model"], row["status"], row["converted_from"]) == ("sundries", "ok", "ExecuTorch")
    assert "vkbench's backend, not ExecuTorch's" in " ".join(done.text.split())
    for key, value in expected.items():
        assert max_rel_error(np.load(row["outputs"])[key], value) < 1e-4


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, "INT8") for name in ("integers", "integers.plain", "words_int8")),
        *((f"words_{name}", "INT4") for name in ("int4", "int4_blocks", "dynamic_blocks")),
    ],
)
def test_quantized_weights_reach_their_layers_as_codes(name, codes):
    graph = translate_pte(FILES / f"{name}.pte").graph
    makers = {node.output[0]: node for node in graph.node}
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    layers = [n for n in graph.node if n.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul")]
    found = {(makers[n.input[1]].op_type, types[makers[n.input[1]].input[0]]) for n in layers}
    assert found == {("DequantizeLinear", onnx.TensorProto.DataType.Value(codes))}


def test_fused_quantized_and_indexing_ops_run_on_our_backend(cli):
    names = ("rotations", "samples", "places", "codes", "roundings.plain", "words_dynamic_blocks")
    for name in names:
        np.savez("in.npz", **torch_answer(name)[0])
        choice = ("--precision", "fp32", "--input", "in.npz", "--quick", "--json")
        (row,) = cli("run", FILES / f"{name}.pte", *choice).json["results"]
        assert row["status"] == "ok", name


def test_the_cache_follows_the_files_content(tmp_path):
    path = shutil.copy(FILES / "rows.pte", tmp_path / "model.pte")
    first = resolve_model(str(path))
    made = first.stat().st_ino
    assert resolve_model(str(path)).stat().st_ino == made
    shutil.copy(FILES / "classifier.pte", path)
    assert resolve_model(str(path)).read_bytes() != first.read_bytes()


@pytest.mark.parametrize(("name", "message"), REFUSED.items())
def test_other_backends_and_unknown_ops_are_named(name, message):
    with pytest.raises(InputError, match=rf"{name}\.pte: .*{message}"):
        resolve_model(str(FILES / f"{name}.pte"))


def test_a_refusal_names_the_users_file_and_not_the_cached_one():
    given = options([FILES / "rows.pte"], ["builtin"], shapes=({"input_0": (3, 4)},))
    with pytest.raises(InputError, match=r"files/rows\.pte: its input input_0 has the shape 5x4"):
        preflight(given)


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    good, path = (FILES / "rows.pte").read_bytes(), tmp_path / "cut.pte"
    for size in range(0, len(good), 41):
        path.write_bytes(good[:size])
        with pytest.raises(InputError, match=r"ExecuTorch 1\.4 to 1\.7"):
            translate_pte(path)


@pytest.mark.parametrize("typed", ["timm:resnet18", "model.pt2"])
def test_without_torch_the_refusal_names_the_extra(typed, tmp_path, monkeypatch):
    def absent(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", absent)  # for those who do have it
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(tmp_path / "model.pt2", "w").close()
    with pytest.raises(ToolError, match=rf"{typed} needs torch.*\[torch\]"):
        resolve_model(typed)
