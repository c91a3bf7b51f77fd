"""Suites of outside programs, which cost next to nothing to measure."""

import json

from tests.harness.runtimes.programs import describe

BUDGET = "[budget]\nquick = true\nseconds = 0.01\n"
# An emulated time is never judged, so a busy machine cannot fail a night of our own backend.
UNTIMED = '[variants]\nprecision = "mediump"\nemulate_mediump = true\n'


def write_suite(folder, devices, **scripts):
    """A model for each script, named as it is."""
    text = f"devices = {json.dumps(devices)}\n{BUDGET}control = false\n"
    for name, script in scripts.items():
        describe(folder, name, script, model=name + ".bin")
        (folder / f"{name}.bin").write_text("a model")
        text += f'[[models]]\nvariants.runtime = "{name}.toml"\n'
    (folder / "suite.toml").write_text(text)
