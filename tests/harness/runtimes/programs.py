"""Stand-ins for outside programs, and the files that describe them."""

from dataclasses import replace

import tomlkit

from harness.request.parsing import make_options
from harness.workflows.run.benchmark import measure
from reports.store import schema


def describe(folder, name, script, /, **keys):
    """A shell script called `name`, and its TOML file, whose path is returned."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    usual = {} if "preset" in keys else {"arguments": [], "time_pattern": r"took (\S+) ms"}
    path = folder / f"{name}.toml"
    path.write_text(tomlkit.dumps({"binary": name, **usual, **keys}), encoding="utf-8")
    return path


def options(models, runtimes, **more):
    given = {"precision": "fp32", "quick": True, "untuned": True, "device": "host"}
    return replace(make_options("run", models, given | {"runtime": runtimes}), **more)


def results(models, runtimes):
    """By runtime. In this process and with no report, which saves seconds."""
    run = measure(options(models, runtimes)).run
    return {row.runtime: row for row in schema.records("results", run.results)}
