"""What the comparison needs of an engine, and a process to run it in.

Each gets a process of its own, since on some drivers the peers stall or crash.
"""

import importlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from backend.errors import ToolError
from backend.gpu import Gpu
from backend.ir.tensor import Tensor
from backend.onnx_import import Model

Arrays = dict[str, np.ndarray]
Infer = Callable[[], list[np.ndarray]]  # the model's outputs, in its order


@dataclass(frozen=True)
class Job:
    path: Path  # the model, in the engine's format
    precision: str
    setting: str
    gpu: Gpu
    inputs: Arrays
    outputs: tuple[Tensor, ...] = ()


@dataclass(frozen=True)
class Peer:
    name: str
    package: str  # as pip knows it
    precisions: tuple[str, ...]  # by the name of our nearest one
    settings: tuple[str, ...]  # all are timed, and the fastest counts
    # Into a folder, for a precision and setting. None if the peer reads the user's own file.
    write: Callable[[Model, Path, str, str], Path | None]
    load: Callable[[Job], Infer]  # raises rather than use the CPU or another GPU
    suffix: str = ""  # of the only files that it takes part for

    @property
    def module(self) -> str:
        return self.package.replace("-", "_")


class PeerProcess:
    """`module` is imported before any clock starts. The first `run` also loads the model."""

    def __init__(
        self,
        load: Callable[[Job], Infer],
        module: str,
        job: Job,
        limit: float,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._limit = limit
        self.load_ms = float("nan")
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, load, module, job, environment or {})
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def run(self, seconds: float) -> tuple[np.ndarray, list[np.ndarray]]:
        """Milliseconds for each inference in that time, from CPU array to CPU array; the output."""
        try:
            self._pipe.send(seconds)
            answered = self._pipe.poll(self._limit + seconds)
            reply = self._pipe.recv() if answered else f"no answer within {self._limit:g} s"
        except (EOFError, OSError):
            self._process.join(1)
            reply = f"its process ended with status {self._process.exitcode}"
        if isinstance(reply, str):
            self.close()
            raise ToolError(reply)
        self.load_ms, times, outputs = reply
        return times, outputs

    def close(self, patience: float = 0) -> None:
        """Given some seconds to end by itself, a driver gets to save its shader cache."""
        self._pipe.close()
        self._process.join(patience)
        self._process.kill()
        self._process.join()


def _serve(
    pipe: Connection,
    load: Callable[[Job], Infer],
    module: str,
    job: Job,
    environment: Mapping[str, str],
) -> None:
    os.environ.update(environment)
    with tempfile.TemporaryFile() as log:  # ncnn prints a page about each GPU
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    seconds = pipe.recv()
    try:
        importlib.import_module(module)
        start = time.perf_counter()
        infer = load(job)
        load_ms = (time.perf_counter() - start) * 1e3
        while True:
            times: list[float] = []
            end = time.perf_counter() + seconds
            while not times or time.perf_counter() < end:
                start = time.perf_counter()
                outputs = infer()
                times.append((time.perf_counter() - start) * 1e3)
            pipe.send((load_ms, np.array(times), outputs))
            seconds = pipe.recv()
    except EOFError:
        return
    except Exception as error:  # onnxruntime's errors share no narrower base
        pipe.send(" ".join(str(error).split()) or repr(error))
