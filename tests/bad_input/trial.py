"""Runs one command in a fork of this process, under caps, and says what is wrong with its end.

A fork has the libraries loaded already, so a case costs hundredths of a second.
"""

import ctypes
import os
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from backend.runner import local
from reports.render import html

ACCEPTED = 70  # the exit status of a fork that was about to start the runner
CRASHED = 71
FINE, REFUSED = (0, ACCEPTED), (2,)
MEMORY_BYTES = 2 << 30  # of addresses, beyond the libraries; Arrow reserves half of it
CPU_SECONDS, WALL_SECONDS = 5, int(os.environ.get("TEST_PATIENCE", 60))
LONGEST_MESSAGE = 4000
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass
class Case:
    name: str
    arguments: list[str]
    statuses: tuple[int, ...] = REFUSED
    says: str = ""  # a pattern that a refusal must hold
    prepare: Callable[[], object] = lambda: None  # in a copy of the samples
    env: dict[str, str] = field(default_factory=dict)


def fault(case, command, samples):
    """Empty if the case ended as it should."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        folder = shutil.copytree(samples, Path(scratch, "work"))
        os.chdir(folder)
        case.prepare()
        before = _files(folder)
        if not (child := os.fork()):
            _child(case, command, log)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        said = log.read().decode(errors="replace")
        lost = [name for name, _ in before - _files(folder)]
        os.chdir(samples)
    end = " | ".join(said.strip().splitlines()[-3:])[-300:]
    if status < 0:
        return f"killed: {signal.strsignal(-status)}"
    if status == CRASHED or "Traceback" in said:
        return f"traceback: {end!r}"
    if status not in case.statuses:
        return f"status: {status}, {end!r}"
    if lost:
        return f"lost: {lost[0]}"
    unclear = status not in FINE and not re.search(case.says, said)
    if unclear or CONTROL.search(said) or len(said) > LONGEST_MESSAGE or "Warning:" in said:
        return f"message: {len(said)} characters, {end!r}"
    return ""


def _files(folder):
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {(str(path), path.lstat().st_mtime_ns) for path in paths if os.path.lexists(path)}


def _child(case, command, log):
    status = CRASHED
    try:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        os.environ.update(case.env)
        _confine()
        local.subprocess = _NoRunner()
        html._charts = lambda *_: []  # they take seconds; test_text.py draws them
        sys.argv = ["bench", *case.arguments]
        command(case.arguments, prog_name="bench")
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc(limit=-3)
    finally:
        sys.stdout.flush()
        os._exit(status)


class _NoRunner:
    def __getattr__(self, _):
        os._exit(ACCEPTED)


def _confine():
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(WALL_SECONDS)
    # Root can read and write anything, until it gives up its capabilities.
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0
