"""An option is declared once, and every way of asking gets it, with its check."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from device_profiles import load_profile
from harness.request.parsing import make_options

NEW_OPTION = """
    nap_s: float = option(POSITIVE, "S", "A nap.", default=1.0, name="nap", suite="budget")
"""
# Each way of asking is stopped where the workflow would read the files.
ASK_EVERY_WAY = """
import inspect, pathlib, harness, harness.preflight
from typer.testing import CliRunner
from harness.cli import make_app

def preflight(options, *_):
    raise LookupError(options.nap_s)

harness.preflight.preflight = preflight

def bench(*words):
    done = CliRunner().invoke(make_app(), words)
    return done.exception if done.exit_code == 1 else done.output.strip()

print("A nap." in bench("run", "--help"), inspect.signature(harness.run).parameters["nap"])
for value in (2.5, 0):
    print(bench("run", "--nap", str(value)))
    try:
        harness.run(nap=value)
    except Exception as error:
        print(error)
    pathlib.Path("s.toml").write_text(f"models = 'resnet18'\\nbudget.nap = {value}")
    print(bench("nightly", "s.toml", "--check"))
"""


def test_one_new_line_gives_an_option_to_the_cli_python_and_suites(tmp_path):
    shutil.copytree(Path(harness.__file__).parent, tmp_path / "harness")
    source = tmp_path / "harness/request/options.py"
    before = "\n    quick: bool"
    source.write_text(source.read_text().replace(before, NEW_OPTION + before))
    done = subprocess.run(
        [sys.executable, "-c", ASK_EVERY_WAY], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [
        "True nap: float = 1.0",
        *["2.5"] * 3,
        "error: --nap takes a number above 0.",
        "--nap takes a number above 0.",
        "error: s.toml: budget.nap should be greater than 0, not 0.",
    ], done.stderr


def test_python_refuses_what_its_command_does_not_take():
    with pytest.raises(TypeError, match=r"'precison'\. Did you mean precision\?"):
        harness.run(precison="fp32")
    with pytest.raises(TypeError, match=r"diagnose\(\) got an unexpected keyword argument 'quick'"):
        harness.diagnose(quick=True)
    assert inspect.signature(harness.diagnose).parameters["loads"].default == 1


@pytest.mark.parametrize(
    "command", ["run resnet18", "tune resnet18", "diagnose resnet18", "diagnose"]
)
def test_files_are_read_before_a_device_is_looked_for(cli, command):
    outcome = cli(*command.split(), "--shaders", "no-folder", "--device", "no-phone", expect=2)
    assert "no-folder" in outcome.stderr


def test_tune_obeys_a_profile_s_processes_unless_told_otherwise():
    def processes(profile, **given):
        return (
            make_options("tune", (), given).budget.within(load_profile(profile).processes).processes
        )

    assert [processes("generic"), processes("pixel10"), processes("pixel10", processes=2)] == [
        3,
        1,
        2,
    ]
