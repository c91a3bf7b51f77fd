"""onnxruntime's WebGPU provider on Vulkan. Its f16 is the model converted to half."""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import onnx

from backend.errors import ToolError
from backend.onnx_import import Model
from benchmarks.peer_process import Infer, Job, Peer

# Without int64 the provider leaves token ids and masks to the CPU.
OPTIONS = {"dawnBackendType": "Vulkan", "enableInt64": "1", "powerPreference": "high-performance"}
SETTINGS = {"default": {}, "unchecked": {"validationMode": "disabled", "enableRobustness": "0"}}
NAME_OFFSET = 20  # of deviceName in VkPhysicalDeviceProperties


def _write(model: Model, folder: Path, precision: str, setting: str) -> Path:
    # onnxruntime does not say which adapter it took, so it must have no choice.
    if len(names := _vulkan_devices()) != 1:
        raise ToolError(f"it could take any of {sorted(names)}. Expose one with VK_DRIVER_FILES")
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


@cache
def _vulkan_devices() -> set[str]:
    """In a process of its own: drivers may crash when they are loaded and unloaded by threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_list_devices).result()


def _list_devices() -> set[str]:
    vulkan, instance = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p()
    create_info = (ctypes.c_uint32 * 16)(1)  # a VkInstanceCreateInfo with only its type set
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return set()
    count, devices = ctypes.c_uint32(64), (ctypes.c_void_p * 64)()
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    names, properties = set(), ctypes.create_string_buffer(4096)
    for device in filter(None, devices[: count.value]):
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(device), properties)
        names.add(properties.raw[NAME_OFFSET:].partition(b"\0")[0].decode())
    vulkan.vkDestroyInstance(instance, None)
    return names


WEBGPU = Peer("webgpu", "onnxruntime-ep-webgpu", ("fp32", "f16"), tuple(SETTINGS), _write, _load)
