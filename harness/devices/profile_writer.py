"""A profile of a real device: its own identity and limits, on top of the nearest known one."""

import glob
from dataclasses import asdict

import tomlkit

from backend.gpu import FLOAT16, INTEGER_DOT, Gpu
from device_profiles import SETTINGS
from harness.devices.device import Device
from harness.devices.matching import family_profile, phone_profile

PHONE_PROPERTIES = {
    "codenames": "ro.product.device",
    "models": "ro.product.model",
    "socs": "ro.soc.model",
}


def profile_text(device: Device, gpu: Gpu) -> str:
    parent = phone_profile(device.properties)
    if parent is None or not parent.matches_gpu(gpu.vendor_id, gpu.name):
        parent = family_profile(gpu)
    document = tomlkit.document()
    document["description"] = f"{device.model} ({gpu.name})"
    document["inherits"] = parent.name
    document["limits_source"] = f"Probed from {gpu.name}, driver {gpu.driver}"
    document.add(tomlkit.nl())
    document.add(tomlkit.comment("The inherited settings. To change one, remove its #."))
    for key in SETTINGS:
        if (value := getattr(parent, key)) is not None:
            document.add(tomlkit.comment(tomlkit.dumps({key: value}).strip()))
    if device.properties:
        document["phone"] = {
            key: [glob.escape(device.properties[name])]
            for key, name in PHONE_PROPERTIES.items()
            if device.properties.get(name)
        }
    document["gpu"] = {
        "vendor_id": tomlkit.value(f"0x{gpu.vendor_id:04X}"),
        "names": [glob.escape(gpu.name)],
        "float16": FLOAT16 in gpu.features,
        "integer_dot": INTEGER_DOT in gpu.features,
    }
    document["limits"] = asdict(gpu.limits)
    return tomlkit.dumps(document)
