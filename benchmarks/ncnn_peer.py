"""ncnn on Vulkan. Its highp is half storage, and its f16 half storage and arithmetic."""

from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import ToolError
from backend.onnx_import import Model
from benchmarks.ncnn_encoder import encoder_inputs, is_encoder, write_encoder
from benchmarks.ncnn_model import INPUT, OUTPUT, write_ncnn
from benchmarks.peer_process import Infer, Job, Peer


def _write(model: Model, folder: Path, precision: str, setting: str) -> Path:
    write = write_encoder if is_encoder(model.proto) else write_ncnn
    write(model.proto, folder / "model", hints=setting == "hinted")
    return folder / "model"


def _load(job: Job) -> Infer:
    import ncnn

    gpu, precision = job.gpu, job.precision
    found = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    if gpu.name not in found:  # left to itself, ncnn would quietly use the CPU
        raise ToolError(f"ncnn does not see {gpu.name}, only {found}")
    net: Any = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = precision != "fp32"
    net.opt.use_fp16_arithmetic = precision == "f16"
    net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
    net.set_vulkan_device(found.index(gpu.name))
    if net.load_param(f"{job.path}.param") or net.load_model(f"{job.path}.bin"):
        raise ToolError("ncnn could not load the model")
    on_cpu = {layer.type for layer in net.layers() if not layer.support_vulkan}
    if on_cpu or not net.opt.use_vulkan_compute:
        raise ToolError(f"ncnn would run {', '.join(sorted(on_cpu)) or 'the model'} on the CPU")
    if precision == "f16" and not net.opt.use_fp16_arithmetic:
        raise ToolError("ncnn turned half arithmetic off on this GPU")
    first, *others = job.inputs.values()
    arrays = encoder_inputs(job.path, job.inputs) if others else {INPUT: first[0].copy()}

    def infer() -> list[np.ndarray]:
        with net.create_extractor() as extractor:
            for name, array in arrays.items():
                extractor.input(name, ncnn.Mat(array))
            status, output = extractor.extract(OUTPUT)
            if status:
                raise ToolError(f"ncnn's inference failed with status {status}")
            return [np.array(output)]

    return infer


NCNN = Peer("ncnn", "ncnn", ("fp32", "highp", "f16"), ("plain", "hinted"), _write, _load)
