"""Running the CLI as a user would: in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

TIMEOUT_SECONDS = 300


@dataclass
class Outcome:
    returncode: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


class Running(subprocess.Popen):
    def finish(self, expect=0, timeout=TIMEOUT_SECONDS):
        """Wait for the end. The exit status must be `expect` (None: any), with no traceback."""
        output = self.communicate(timeout=timeout)
        outcome = Outcome(self.returncode, *output)
        assert "Traceback (most recent call last)" not in outcome.text, outcome.text
        assert expect in (None, outcome.returncode), f"exit {self.returncode}\n{outcome.text}"
        return outcome


class Bench:
    """`bench("run", model, "--json", expect=0, env={...})` gives an Outcome.

    It runs in `folder`, so by default results go to `results`. With a lab, it runs inside it.
    """

    def __init__(self, folder, lab=None):
        self.folder = folder
        self.results = folder / "bench-results"
        self._lab = lab
        self._started = []

    def __call__(self, *arguments, expect=0, env=None, timeout=TIMEOUT_SECONDS):
        return self.start(*arguments, env=env).finish(expect, timeout)

    def start(self, *arguments, env=None):
        """The same without waiting, for tests that step in mid-run."""
        return self.python("from harness.cli import main; main()", *arguments, env=env)

    def python(self, code, *arguments, env=None):
        """Start Python code where the CLI would run."""
        enter, lab_env = (self._lab.enter, self._lab.env) if self._lab else ([], {})
        process = Running(
            [*enter, sys.executable, "-c", code, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | lab_env | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            with process:
                process.kill()
