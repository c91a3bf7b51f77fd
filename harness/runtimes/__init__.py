"""Outside benchmark programs as variants. Each is described by a TOML file, and by no Python."""

from harness.runtimes.program import prepare_program
from harness.runtimes.runtime import Runtime, load_runtimes
from harness.runtimes.subject import runtime_cases

__all__ = ["Runtime", "load_runtimes", "prepare_program", "runtime_cases"]
