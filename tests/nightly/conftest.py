from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness.cli import make_app
from tests.lab.bench import Outcome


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
