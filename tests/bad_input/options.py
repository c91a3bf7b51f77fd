"""Awkward values for every option of every command, and for our environment variables."""

import os
from pathlib import Path

from tests.bad_input.samples import RUN
from tests.bad_input.trial import FINE, REFUSED, Case

NUMBERS = ("", "0", "-1", "nan", "1e999", "1,5", "9" * 30)
PLACES = ("", "x" * 300, "m.onnx/x", "pipe", "loop", "locked", "locked/x", "~nobody_here/x.toml")
WORDS = (",", "9" * 5000, "9" * 30, "x=1x\u00b2", "\x1b[2J[/b]$x{0}%s", "caf\udce9")
COMMANDS = {
    "run": RUN,
    "tune": "tune m.onnx --device host",
    "diagnose": "diagnose m.onnx --device host",
    "build": "build m.onnx --precision fp32",
    "nightly": "nightly suite.toml",
    "compare": "compare fp32 highp",
    "export": "export out.csv",
    "import": "import old.csv",
    "accept": "accept --all",
    "profiles": "profiles",
    "report": "report",
    "history": "history",
}
IMAGE_OPTIONS = ("labels", "classes", "limit", "preprocess", "mean", "std", "resize")
NEVER = ("scheduler",)  # a value would be dialled as an address
MACHINE = (3,)  # such as a serial whose phone is absent


def _places():
    os.mkfifo("pipe")
    Path("loop").symlink_to("loop")
    Path("locked").mkdir(0)


def bad_options(cli):
    """The options come from the CLI itself, so a new one is covered."""
    seen = set()
    for name, line in COMMANDS.items():
        for option in cli.commands[name].params:
            shared = (option.name, option.help) in seen and option.metavar != "DIR"
            if shared or getattr(option, "is_flag", False) or option.name in NEVER:
                continue
            seen.add((option.name, option.help))
            numeric = option.metavar in ("N", "S", "MINUTES", "ERROR")
            statuses = FINE + REFUSED + (MACHINE if option.name == "device" else ())
            for value in NUMBERS if numeric else PLACES + WORDS:
                arguments = line.split()
                if option.name in IMAGE_OPTIONS:
                    arguments += ["--dataset", "images"]
                if option.param_type_name == "option":
                    arguments.append(f"{option.opts[0]}={value}")
                else:
                    arguments[1:2] = [value]
                label = f"option: {name} {option.name}={value[:20]!r}"
                yield Case(label, arguments, statuses, r"(?i)error: \S", _places)


def bad_variables():
    places = ("x" * 300, "m.onnx/x", "pipe", "loop", "locked", "locked/x")
    numbers = ("-1", "nan", "1e999", "1,5", "9" * 5000, "soon")
    for name, values, statuses in (
        ("VKBENCH_CACHE", places, MACHINE),
        ("VKBENCH_RUNNER_LOG", places, REFUSED),
        ("VKBENCH_TIMEOUT", numbers, REFUSED),
        ("VKBENCH_CACHE_GB", numbers, REFUSED),
    ):
        for value in values:
            # An empty cache, so that something is written to it.
            env = {"VKBENCH_CACHE": "cache"} if name == "VKBENCH_CACHE_GB" else {}
            arguments, label = ["run", "m.pte"], f"variable: {name}={value[:20]}"
            yield Case(label, arguments, statuses, name, _places, env | {name: value})
