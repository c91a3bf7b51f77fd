"""For peers that do not say which GPU they took."""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from backend.errors import ToolError

NAME_OFFSET = 20  # of deviceName in VkPhysicalDeviceProperties


def require_one_device() -> None:
    if len(names := _vulkan_devices()) != 1:
        raise ToolError(f"it could take any of {sorted(names)}. Expose one with VK_DRIVER_FILES")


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
