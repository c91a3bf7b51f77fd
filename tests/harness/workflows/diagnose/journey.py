"""A virtual phone with a faulty driver: from `bench run` to the cure and the reproducer."""

import shlex
import subprocess

from tests import strict_driver
from tests.harness.workflows.diagnose.faults import save_network


def journey(bench, lab, phone, fault):
    """Asserts each step, and returns the diagnosis."""
    model = save_network(bench.folder / "my model's.onnx")
    strict_driver.pose(phone, "powervr", **fault.settings)
    run = bench("run", model, "--precision=highp", "--quick", "--json", *fault.options, expect=1)
    command = run.json["results"][0]["diagnose"]
    assert command in run.stderr

    outcome = bench(*shlex.split(command)[1:], "--json", expect=1)
    found = outcome.json
    assert fault.is_found_in(found), (found["finding"], found["workaround"])
    assert "contains weights of your model" in outcome.stderr
    if fault.cure:
        cured = bench(*shlex.split(found["workaround"]["command"])[1:], "--quick", "--json")
        assert [row["status"] for row in cured.json["results"]] == ["ok"]

    faulty = _reproduce(lab, found["reproducer"])
    assert (faulty.returncode, "FAIL: " in faulty.stdout) == (1, True), faulty
    strict_driver.pose(phone, "powervr")
    healthy = _reproduce(lab, found["reproducer"])
    assert (healthy.returncode, "PASS: " in healthy.stdout) == (0, True), healthy
    strict_driver.pose(phone, "powervr", fault="lost")
    assert _reproduce(lab, found["reproducer"]).returncode == 3
    assert not list(phone.path("/data/local/tmp").glob("*reproducer*"))
    return found


def _reproduce(lab, folder):
    path = f"{lab.tools.adb.parent}:/usr/bin:/bin"
    command = [*lab.enter, "sh", f"{folder}/run.sh"]
    return subprocess.run(command, env={**lab.env, "PATH": path}, capture_output=True, text=True)
