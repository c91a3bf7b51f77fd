"""Puts every target's runner in the wheel, so that users need no compiler on any host."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileRunners(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # a checkout compiles on demand, so that it follows changes to the C
        sys.path.insert(0, self.root)
        from backend.runner.build import TARGETS, compile_runner

        # Outside the checkout, where they would shadow later changes. Removed at exit.
        self._folder = tempfile.TemporaryDirectory()
        for target in TARGETS:
            binary = Path(self._folder.name) / target
            compile_runner(target, binary)
            build_data["force_include"][str(binary)] = f"backend/runner/bin/{target}"
