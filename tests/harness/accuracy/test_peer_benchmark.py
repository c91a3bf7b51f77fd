import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from backend.errors import ToolError
from backend.gpu import Gpu
from benchmarks.ncnn_peer import NCNN
from benchmarks.peer_process import Job, PeerProcess
from tests.harness.accuracy.judged_models import Chain, kernel


def peers(*arguments):
    command = [sys.executable, "-m", "benchmarks.peers", "--peers=ncnn", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)


def test_both_engines_compute_the_same_model_and_are_compared(tmp_path):
    random = np.random.default_rng(0)
    chain = Chain(1, 3, 9, 12).then("Conv", kernel(random, 8, 3, 3, 1), np.ones(8), strides=[1, 2])
    shortcut = chain.then("Clip", 0, 2).last
    chain.then("Conv", kernel(random, 8, 1, 3, 3), group=8, pads=[1] * 4).then("HardSwish")
    chain.then("Add", shortcut).then("MaxPool", kernel_shape=[3, 3], pads=[1] * 4)
    chain.then("GlobalAveragePool").then("Flatten").then("Gemm", kernel(random, 5, 8), transB=1)
    quick = ["--precision", "fp32", "--rounds", 2, "--seconds", 0.01]
    done = peers(chain.load(tmp_path).path, *quick, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stdout + done.stderr

    (result,) = json.loads((tmp_path / "out.json").read_text())["models"]
    assert [row["engine"] for row in result["entrants"]] == ["vkbench"] * 2 + ["ncnn"] * 2
    for row in result["entrants"]:
        assert row["max_rel_error"] < 1e-5
        assert len(row["rounds_ms"]) == 2
    assert [row["class"] for row in result["comparisons"]] == ["fp32", "best"]


def test_an_op_that_cannot_be_written_for_ncnn_is_named(tmp_path):
    done = peers(Chain(1, 4).then("Tanh").load(tmp_path).path, "--precision=fp32", "--rounds=1")
    assert (done.returncode, "Tanh0" in done.stdout) == (3, True)


@pytest.mark.parametrize(("limit", "message"), [(60, "does not see Other"), (0, "no answer")])
def test_ncnn_is_not_timed_on_another_device_or_awaited_for_ever(limit, message, tmp_path):
    job = Job(tmp_path / "model", "fp32", "plain", Gpu("Other GPU"), {})
    peer = PeerProcess(NCNN.load, NCNN.module, job, limit)
    with pytest.raises(ToolError, match=message):
        peer.run(0)
