"""onnxruntime's WebGPU provider on Vulkan. Its f16 is the model converted to half."""

import os
from pathlib import Path

import onnx

from backend.errors import ToolError
from backend.onnx_import import Model
from benchmarks.peer_process import Infer, Job, Peer
from benchmarks.vulkan_devices import require_one_device

# Without int64 the provider leaves token ids and masks to the CPU.
OPTIONS = {"dawnBackendType": "Vulkan", "enableInt64": "1", "powerPreference": "high-performance"}
SETTINGS = {"default": {}, "unchecked": {"validationMode": "disabled", "enableRobustness": "0"}}


def _write(model: Model, folder: Path, precision: str, setting: str) -> Path:
    require_one_device()
    proto = model.proto
    if precision == "f16":
        from onnxruntime.transformers.float16 import convert_float_to_float16

        proto = onnx.ModelProto()
        proto.CopyFrom(model.proto)
        proto = convert_float_to_float16(proto, keep_io_types=True, op_block_list=[])
    onnx.save(proto, folder / "model.onnx")
    return folder / "model.onnx"


def _load(job: Job) -> Infer:
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    # Also for containers, where it overlooks a real GPU. Vulkan shows it only ours.
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name()]
    if not devices:
        raise ToolError("onnxruntime finds no WebGPU device")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    options.add_provider_for_devices(devices[:1], OPTIONS | SETTINGS[job.setting])
    session = onnxruntime.InferenceSession(job.path, options, enable_fallback=False)
    session.disable_fallback()
    if session.get_providers()[0] != plugin.get_ep_name():
        raise ToolError(f"onnxruntime fell back to {session.get_providers()[0]}")
    return lambda: session.run(None, job.inputs)


WEBGPU = Peer("webgpu", "onnxruntime-ep-webgpu", ("fp32", "f16"), tuple(SETTINGS), _write, _load)
