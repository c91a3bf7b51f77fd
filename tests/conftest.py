"""Fixtures for every test: the CLI, virtual phones, and a wall around the user's own things."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness.cli import make_app
from tests.lab import Lab, ListingServer, build_tools
from tests.lab.bench import Bench, Outcome

# Background jobs ignore Ctrl-C, and under nohup SIGHUP. So would every child that a test signals.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    """No test, in this process or a child, finds the user's adb server, or can start one."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    with ListingServer() as server, pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ADB_", "ANDROID_ADB_", "ANDROID_SERIAL", "VKBENCH_")):
                patch.delenv(name)
        cache = os.environ.get("TEST_CACHE") or shared / "cache"
        settings = {
            **server.env,
            "ADBUTILS_ADB_PATH": shared / "no-adb",
            "VKBENCH_CACHE": Path(cache).resolve(),
            "COLUMNS": 200,
        }
        for name, value in settings.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="session")
def lab_tools(tmp_path_factory):
    return build_tools(tmp_path_factory.mktemp("lab-tools"))


@pytest.fixture
def lab(lab_tools, tmp_path_factory):
    """An adb server of this test's own, with no phone yet: see Lab.phone."""
    with closing(Lab(lab_tools, tmp_path_factory.mktemp("lab"))) as lab:
        yield lab


@pytest.fixture
def phone(lab):
    """A virtual Pixel 10, attached."""
    return lab.phone("Pixel 10")


@pytest.fixture
def bench(request, tmp_path):
    """The CLI, run in tmp_path. It sees the lab if the test uses it, and otherwise no phone."""
    lab = request.getfixturevalue("lab") if "lab" in request.fixturenames else None
    with closing(Bench(tmp_path, lab)) as bench:
        yield bench


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The default store, of a test that runs in tmp_path."""
    monkeypatch.chdir(tmp_path)
    return Path("bench-results")


@pytest.fixture
def cli(root):
    """As the `bench` fixture, but in this process, which saves seconds of imports a call."""
    app = make_app()

    def run(*arguments, expect=0):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return Outcome(done.exit_code, done.stdout, done.stderr)

    return run
