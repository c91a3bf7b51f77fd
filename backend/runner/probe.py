"""The runner's description of its GPU, read into a Gpu."""

from dataclasses import fields
from typing import get_args

from backend.gpu import Gpu, Limits
from backend.plan import ImageFormat

KINDS = {1: "integrated", 2: "discrete", 3: "virtual", 4: "cpu"}  # by VkPhysicalDeviceType


def decode_gpu(reply: bytes) -> Gpu:
    entries = reply.decode(errors="replace").split("\0")[:-1]
    facts = dict(entry.split("=", 1) for entry in entries)
    version = int(facts["api_version"])
    linear = {name: int(facts[f"linear_{name}"]) for name in get_args(ImageFormat)}
    return Gpu(
        name=facts["name"],
        vendor_id=int(facts["vendor_id"]),
        device_id=int(facts["device_id"]),
        kind=KINDS.get(int(facts["kind"]), "other"),
        driver=_driver(facts),
        api_version=f"{version >> 22 & 0x7F}.{version >> 12 & 0x3FF}.{version & 0xFFF}",
        limits=Limits(**{field.name: int(facts[field.name]) for field in fields(Limits)}),
        subgroup_size=int(facts["subgroup_size"]),
        features=tuple(
            key.removeprefix("feature_")
            for key, value in facts.items()
            if key.startswith("feature_") and value == "1"
        ),
        linear_images={name: side for name, side in linear.items() if side},
        memory_types=tuple(int(v) for key, v in facts.items() if key.startswith("memory_type_")),
        timestamp_bits=int(facts["timestamp_bits"]),
        timestamp_period_ns=float(facts["timestamp_period_ns"]),
    )


def _driver(facts: dict[str, str]) -> str:
    # Vendors pack driverVersion in different ways, or not at all, so it is shown as it is.
    # Adreno's description runs over several lines.
    words = f"{facts['driver_name']} {facts['driver_info']}".split()
    return " ".join([*words, f"(driverVersion {facts['driver_version']})"])
