"""Real torch exports a model and real executorch lowers it, in a venv that setup.sh makes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness.accuracy.metrics import max_rel_error

ROOT = Path(__file__).parents[3]
TORCH_PYTHON = ROOT / ".tools/torch/bin/python"


def test_fresh_exports_give_torchs_answers(bench, tmp_path, monkeypatch):
    def run(file, origin):
        answer = np.load(tmp_path / Path(file).with_suffix(".npz"))
        np.savez(tmp_path / "in.npz", answer["input_0"])
        choice = ("--precision", "fp32", "--input", "in.npz", "--save-outputs", "out", "--quick")
        (row,) = bench("run", file, *choice, "--json").json["results"]
        assert (row["status"], row["converted_from"]) == ("ok", origin)
        (output,) = np.load(row["outputs"]).values()
        return max_rel_error(output, answer["output_0"])

    command = [TORCH_PYTHON, "-m", "tests.harness.models.export_now"]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert run("residuals.pte", "ExecuTorch") < 1e-5
    assert len(list(tmp_path.glob("*.ptd"))) > 1
    assert run("integers.pte", "ExecuTorch") < 1.5 / 255  # one code, if a tie rounds the other way
    monkeypatch.setattr(sys, "executable", str(TORCH_PYTHON))  # vkbench with its torch extra
    assert run("residuals.pt2", "PyTorch") < 1e-5

    with (tmp_path / "cut.pt2").open("wb") as file:
        np.savez(file)  # an archive, but not of a program
    assert "Cannot export cut.pt2 to ONNX" in bench("run", "cut.pt2", expect=2).text
