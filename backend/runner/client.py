"""Talks to a runner process, wherever it runs."""

import contextlib
import math
import os
import re
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from backend.errors import InputError, ToolError
from backend.gpu import Gpu
from backend.plan import Plan
from backend.runner.encoding import encode_inputs, encode_plan
from backend.runner.probe import decode_gpu
from backend.runner.replies import DAMAGE, TimedRuns, decode_samples, decode_statistics

HEADER = struct.Struct("<4sIQ")  # magic, request or reply kind, size of what follows
MAGIC = b"VKB1"
DEFAULT_PATIENCE_S = 60.0  # for one inference or one shader; the runner reports between them
GRACE_S = 3.0  # lets the runner report a fence timeout before we give up on it
SLOWEST_LINK = 250_000  # bytes a second, on poor wireless adb
PART_BYTES = 1 << 22  # each part of a reply has a deadline, so a damaged size is not waited for
POWERVR = 0x1010


class Request(IntEnum):
    PROBE, LOAD, RUN, TIME_DISPATCHES, UNLOAD, QUIT, SET_INPUTS, STATISTICS = range(8)


class ReplyKind(IntEnum):
    DONE, REFUSED, PROGRESS, HUNG, LOST = range(5)


class Channel(Protocol):
    """A started runner process."""

    def send(self, data: bytes) -> None:
        """Raises OSError or EOFError once the process has ended."""

    def receive(self, size: int, deadline: float) -> bytes:
        """Exactly `size` bytes by the time.monotonic() deadline, or TimeoutError or EOFError."""

    def last_words(self) -> str:
        """Its exit status and the tail of its stderr, for messages."""

    def close(self) -> None:
        """Ends the process."""


def patience_s() -> float:
    """How long a runner may be silent before it counts as hung."""
    text = os.environ.get("VKBENCH_TIMEOUT") or str(DEFAULT_PATIENCE_S)
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 86400:
            return float(text)
    raise InputError(f"VKBENCH_TIMEOUT is {text!r}. It takes seconds, above 0 and up to 86400.")


class Runner:
    """Every failure is a ToolError. `alive` then says whether this runner can still be used."""

    def __init__(self, channel: Channel, place: Callable[[Path], str]) -> None:
        """`place` makes a local weights file available to the runner, and gives its path there."""
        self.alive = True
        self._channel = channel
        self._place = place
        self._gpu: Gpu | None = None
        self._loads = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            if self.alive:
                # An orderly end lets the driver free its memory and save its shader cache.
                with contextlib.suppress(OSError, EOFError):
                    self._exchange(Request.QUIT, b"", GRACE_S)
        finally:
            self.alive = False
            self._channel.close()

    def probe(self) -> Gpu:
        if self._gpu is None:
            reply = self.request(Request.PROBE, b"", "look for a GPU")
            with self.decoding():
                self._gpu = decode_gpu(reply)
        return self._gpu

    def load(self, plan: Plan, inputs: Mapping[str, np.ndarray]) -> "Loaded":
        self.probe()
        weights = self._place(plan.weights) if plan.weights else ""
        body = encode_plan(plan, inputs, weights, patience_s())
        self._loads += 1
        try:
            reply = self.request(Request.LOAD, body, "load the model")
        except ToolError as error:
            raise ToolError(f"{error}{_culprit(plan, str(error))}") from None
        with self.decoding():
            return Loaded(self, plan, *struct.unpack("<I4xQdd", reply))

    @contextlib.contextmanager
    def decoding(self) -> Iterator[None]:
        """After a damaged reply, nothing more from this process is believed."""
        try:
            yield
        except DAMAGE as error:
            self.alive = False
            self._channel.close()
            raise ToolError(
                f"The runner's reply is garbled ({error}). Try `bench clean`."
            ) from None

    def request(self, request: Request, body: bytes, task: str) -> bytes:
        """The reply's body. `task` completes "could not ..." in messages."""
        if not self.alive:
            raise ToolError(f"Could not {task}: the runner has already stopped.")
        patience = patience_s()
        self.alive = False  # stays so if we are interrupted halfway through a frame
        try:
            kind, reply = self._exchange(request, body, patience + GRACE_S)
        except TimeoutError:
            cause = self._hang("the runner or its driver did not answer", patience)
        except (OSError, EOFError):
            cause = (
                f"the runner crashed or its connection dropped ({self._channel.last_words()}). "
                "Check the cable, if there is one. If one variant does it every time, suspect the "
                "GPU driver and try another --storage, --workgroup or --precision."
            )
        else:
            self.alive = kind in (ReplyKind.DONE, ReplyKind.REFUSED)
            if kind == ReplyKind.DONE:
                return reply
            cause = self._explain(kind, reply.decode(errors="replace"), patience)
        if not self.alive:
            self._channel.close()
        raise ToolError(f"Could not {task}: {cause}")

    def _exchange(self, request: Request, body: bytes, wait: float) -> tuple[int | None, bytes]:
        """The final reply, or None and the bytes if something other than the runner answered."""
        self._channel.send(HEADER.pack(MAGIC, request, len(body)) + body)
        while True:
            header = self._channel.receive(HEADER.size, time.monotonic() + wait)
            magic, kind, size = HEADER.unpack(header)
            if magic != MAGIC:
                return None, header
            if kind != ReplyKind.PROGRESS:
                return kind, b"".join(self._parts(size, wait))

    def _parts(self, size: int, wait: float) -> Iterator[bytes]:
        for start in range(0, size, PART_BYTES):
            part = min(size - start, PART_BYTES)
            yield self._channel.receive(part, time.monotonic() + wait + part / SLOWEST_LINK)

    def _explain(self, kind: int | None, text: str, patience: float) -> str:
        if kind == ReplyKind.REFUSED:
            return text
        if kind == ReplyKind.HUNG:
            return self._hang("the GPU did not finish", patience)
        if kind == ReplyKind.LOST:
            return (
                f"the GPU device was lost: {text}. The driver faulted, or its watchdog cut the "
                "work off. Try a smaller input, or another --storage or --workgroup."
            )
        return f"the runner's reply is garbled; it begins {text!r}. Try `bench clean`."

    def _hang(self, what: str, patience: float) -> str:
        message = f"{what} within {patience:g} s, so it counts as hung and was stopped."
        if self._gpu and self._gpu.vendor_id == POWERVR:
            message += (
                " PowerVR drivers are reported to time out like this after about 8 model loads "
                f"since boot, and this was load {self._loads} of this runner. Reboot the phone, "
                "then run fewer models or variants at a time."
            )
        return f"{message} If the device is only slow, set VKBENCH_TIMEOUT to more seconds."


def _culprit(plan: Plan, message: str) -> str:
    """The runner knows only indices. Users need the node that a pipeline or dispatch is for."""
    if named := re.search(r"(pipeline|dispatch) (\d+)", message):
        for index, dispatch in enumerate(plan.dispatches if plan.layers else ()):
            if int(named[2]) == (index if named[1] == "dispatch" else dispatch.pipeline):
                layer = plan.layers[dispatch.layer]
                return f". That is the {layer.kernel} kernel, for {', '.join(layer.nodes)}."
    return ""


@dataclass
class Loaded:
    """A plan on the GPU, with its inputs."""

    _runner: Runner
    _plan: Plan
    _slot: int | None
    memory_bytes: int
    load_ms: float  # all of the load on the device, pipeline_ms included
    pipeline_ms: float

    def run(self, count: int, *, seconds: float | None = None, chain: int = 1) -> TimedRuns:
        """Up to `count` samples, each the mean of `chain` inferences, and at least one.

        No sample starts once `seconds` have passed.
        """
        budget_us = int(min(math.inf if seconds is None else max(seconds, 0) * 1e6, 2**63))
        reply = self._request(Request.RUN, struct.pack("<IIQ", count, chain, budget_us))
        with self._runner.decoding():
            return decode_samples(self._plan, reply)

    def set_inputs(self, inputs: Mapping[str, np.ndarray]) -> None:
        """Later runs read these, through the commands that were recorded at load."""
        self._request(Request.SET_INPUTS, encode_inputs(self._plan, inputs))

    def time_dispatches(self, count: int) -> np.ndarray:
        """GPU ms as [count, dispatches], each dispatch on its own. NaN without timestamps."""
        reply = self._request(Request.TIME_DISPATCHES, struct.pack("<I", count))
        with self._runner.decoding():
            return np.frombuffer(reply, "<f8").reshape(count, len(self._plan.dispatches)).copy()

    def pipeline_statistics(self) -> list[dict[str, int]]:
        """What the driver's compiler counts in each pipeline. They are all compiled again."""
        reply = self._request(Request.STATISTICS, b"")
        with self._runner.decoding():
            return decode_statistics(self._plan, reply)

    def unload(self) -> None:
        if self._runner.alive and self._slot is not None:
            self._request(Request.UNLOAD, b"")
        self._slot = None  # the runner gives it to the next plan

    def _request(self, request: Request, body: bytes) -> bytes:
        task = "unload the model" if request == Request.UNLOAD else "run the model"
        if self._slot is None:
            raise ToolError(f"Could not {task}: it has been unloaded.")
        return self._runner.request(request, struct.pack("<I", self._slot) + body, task)
