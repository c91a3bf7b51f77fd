"""Asks this machine's Vulkan loader what it has, independently of our runner.

It runs as a script in a process of its own, since a broken driver can crash whoever loads it.
"""

import json
import sys
from pathlib import Path


def inspect() -> dict[str, list[str]]:
    import vulkan as vk  # fails on a machine with no loader, which needs none to drive phones

    layers = [layer.layerName for layer in vk.vkEnumerateInstanceLayerProperties()]
    try:
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(), None)
        devices = vk.vkEnumeratePhysicalDevices(instance)
    except vk.VkError:
        devices = []
    return {
        "layers": layers,
        "gpus": [vk.vkGetPhysicalDeviceProperties(device).deviceName for device in devices],
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(inspect()))  # drivers print to stdout
