"""LiteRT's GPU accelerator, which on Linux is WebGPU on Vulkan."""

from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import ToolError
from backend.onnx_import import Model
from benchmarks.peer_process import Infer, Job, Peer
from benchmarks.vulkan_devices import require_one_device

SETTINGS = {"default": {}, "waiting": {"hint_waiting_for_completion": True}}


def _write(model: Model, folder: Path, precision: str, setting: str) -> None:
    require_one_device()


def _load(job: Job) -> Infer:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.gpu_options import GpuOptions
    from ai_edge_litert.hardware_accelerator import HardwareAccelerator
    from ai_edge_litert.options import Options

    gpu = GpuOptions(enforce_f32=job.precision == "fp32", **SETTINGS[job.setting])
    options = Options(hardware_accelerators=HardwareAccelerator.GPU, gpu_options=gpu)
    model: Any = CompiledModel.from_file(str(job.path), options=options)
    if not model.is_fully_accelerated():
        raise ToolError("LiteRT would run part of it on the CPU")
    signature = model.get_signature_by_index(0)["key"]
    inputs = {name: model.create_input_buffer_by_name(signature, name) for name in job.inputs}
    outputs = {
        port.name: model.create_output_buffer_by_name(signature, port.name) for port in job.outputs
    }

    def infer() -> list[np.ndarray]:
        for name, array in job.inputs.items():
            inputs[name].write(array)
        model.run_by_name(signature, inputs, outputs)
        return [outputs[port.name].read(port.size, port.dtype.type) for port in job.outputs]

    return infer


LITERT = Peer(
    "litert", "ai-edge-litert", ("fp32", "f16"), tuple(SETTINGS), _write, _load, ".tflite"
)
