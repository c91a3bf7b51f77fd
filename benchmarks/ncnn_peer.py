"""ncnn on Vulkan, in a process of its own, since on some drivers it stalls or crashes."""

import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import ToolError
from backend.gpu import Gpu
from benchmarks.ncnn_model import INPUT, OUTPUT


class NcnnPeer:
    """`precision` is fp32, highp (half storage) or f16 (half storage and arithmetic)."""

    def __init__(
        self, stem: Path, precision: str, gpu: Gpu, image: np.ndarray, limit: float
    ) -> None:
        self._limit = limit
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, stem, precision, gpu, image)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def run(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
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
        return reply

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, stem: Path, precision: str, gpu: Gpu, image: np.ndarray) -> None:
    # ncnn prints a page about each GPU.
    with Path(f"{stem}.{precision}.log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    seconds = pipe.recv()
    try:
        infer = _load(stem, precision, gpu, image)
        while True:
            times: list[float] = []
            end = time.perf_counter() + seconds
            while not times or time.perf_counter() < end:
                start = time.perf_counter()
                output = infer()
                times.append((time.perf_counter() - start) * 1e3)
            pipe.send((np.array(times), output))
            seconds = pipe.recv()
    except (ToolError, ImportError) as error:
        pipe.send(str(error))


def _load(stem: Path, precision: str, gpu: Gpu, image: np.ndarray) -> Callable[[], np.ndarray]:
    import ncnn

    found = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    if gpu.name not in found:  # left to itself, ncnn would quietly use the CPU
        raise ToolError(f"ncnn does not see {gpu.name}, only {found}")
    net: Any = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = precision != "fp32"
    net.opt.use_fp16_arithmetic = precision == "f16"
    net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
    net.set_vulkan_device(found.index(gpu.name))
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise ToolError("ncnn could not load the model")
    on_cpu = {layer.type for layer in net.layers() if not layer.support_vulkan}
    if on_cpu or not net.opt.use_vulkan_compute:
        raise ToolError(f"ncnn would run {', '.join(sorted(on_cpu)) or 'the model'} on the CPU")
    if precision == "f16" and not net.opt.use_fp16_arithmetic:
        raise ToolError("ncnn turned half arithmetic off on this GPU")
    planes = np.ascontiguousarray(image[0])

    def infer() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input(INPUT, ncnn.Mat(planes))
            status, output = extractor.extract(OUTPUT)
            if status:
                raise ToolError(f"ncnn's inference failed with status {status}")
            return np.array(output)

    return infer
