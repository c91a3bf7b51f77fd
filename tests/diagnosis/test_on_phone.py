"""A virtual phone with a faulty driver: from `bench run` to the cure and the reproducer.

One fault is tried, or with TEST_ALL_FAULTS=1 each of them, which takes some minutes.
"""

import os
import shlex
import subprocess

import pytest

from tests.diagnosis.faults import FAULTS, save_network


def reproduce(lab, folder):
    path = f"{lab.tools.adb.parent}:/usr/bin:/bin"
    command = [*lab.enter, "sh", f"{folder}/run.sh"]
    return subprocess.run(command, env={**lab.env, "PATH": path}, capture_output=True, text=True)


@pytest.mark.parametrize("name", list(FAULTS)[: None if os.environ.get("TEST_ALL_FAULTS") else 1])
def test_a_fault_is_located_named_cured_and_reproduced(bench, lab, phone, pose, tmp_path, name):
    fault, model = FAULTS[name], save_network(tmp_path / "my model's.onnx")
    pose(phone, "powervr", **fault.settings)
    run = bench("run", model, "--precision=highp", "--quick", "--json", *fault.options, expect=1)
    command = run.json["results"][0]["diagnose"]
    assert command in run.stderr

    outcome = bench(*shlex.split(command)[1:], "--json", expect=1)
    found = outcome.json
    print(f"\n{name}: {found['device_runs']} loads. {found['finding']}")
    assert fault.is_found_in(found), found["finding"]
    assert "contains weights of your model" in outcome.stderr
    if fault.cure:
        cured = bench(*shlex.split(found["workaround"]["command"])[1:], "--quick", "--json")
        assert [row["status"] for row in cured.json["results"]] == ["ok"]

    faulty = reproduce(lab, found["reproducer"])
    assert (faulty.returncode, "FAIL: " in faulty.stdout) == (1, True), faulty
    pose(phone, "powervr")
    healthy = reproduce(lab, found["reproducer"])
    assert (healthy.returncode, "PASS: " in healthy.stdout) == (0, True), healthy
    pose(phone, "powervr", fault="lost")
    assert reproduce(lab, found["reproducer"]).returncode == 3
    assert not list(phone.path("/data/local/tmp").glob("*reproducer*"))
