"""The GPUs that the strict driver can pose as.

Figures for Mali, Adreno and Xclipse are from vulkan.gpuinfo.org (CC BY 4.0). Those for PowerVR are
from public logs, with Android 16's minimums where none is known. Buffer ranges and group counts
stop at lavapipe's own, since it has to do the work.
"""

BASELINE = {
    "name": "Android baseline 2022",
    "vendor_id": 0,
    "device_type": 1,  # integrated
    "api_minor": 1,
    "float16": 0,
    "workgroup_invocations": 128,
    "workgroup_count": 65535,
    "shared_memory": 16384,
    "push_constants": 128,
    "uniform_alignment": 256,
    "storage_alignment": 256,
    "uniform_range": 16384,
    "storage_range": 1 << 27,
    "storage_bindings": 4,
    "image_2d": 4096,
    # Harsher than Vulkan allows: with no coherent type, every write needs its flush.
    "memory_types": (0x1, 0xB),
    "atom_size": 256,
    "timestamp_bits": 0,
}
PHONE = {
    **BASELINE,
    "api_minor": 3,
    "float16": 1,
    "workgroup_invocations": 1024,
    "shared_memory": 32768,
    "storage_bindings": 16,
    "image_2d": 16384,
    "subgroup_size": 64,
    "timestamp_bits": 64,
}
ADRENO = {
    **PHONE,
    "vendor_id": 0x5143,
    "push_constants": 256,
    "storage_alignment": 64,
    "memory_types": (0x1, 0x1, 0x1, 0xB, 0x7, 0x7, 0xF, 0x21, 0x11),
    "atom_size": 1,
    "timestamp_period": 52.08,
    "timestamp_bits": 48,
}
GPUS = {
    "baseline": BASELINE,
    "powervr": {
        **PHONE,
        "name": "PowerVR D-Series DXT-48-1536 MC1",
        "vendor_id": 0x1010,
        "subgroup_size": 128,
        "workgroup_invocations": 256,
        "image_2d": 8192,
        "memory_types": (0x1, 0x7, 0xB, 0x11, 0x21),
        "atom_size": 1,
    },
    "mali": {
        **PHONE,
        "name": "Mali-G715",
        "vendor_id": 0x13B5,
        "subgroup_size": 16,
        "push_constants": 256,
        "uniform_alignment": 16,
        "storage_alignment": 64,
        "memory_types": (0x7, 0xB, 0x11, 0x21),
        "atom_size": 64,
        "timestamp_period": 40.69,
    },
    "adreno740": {**ADRENO, "name": "Adreno (TM) 740", "uniform_alignment": 64},
    "adreno750": {**ADRENO, "name": "Adreno (TM) 750"},
    "adreno830": {**ADRENO, "name": "Adreno (TM) 830"},
    "xclipse": {
        **PHONE,
        "name": "Samsung Xclipse 940",
        "vendor_id": 0x144D,
        "uniform_alignment": 16,
        "storage_alignment": 4,
        "memory_types": (0x1, 0x7, 0xF, 0x21),
        "atom_size": 128,
        "timestamp_period": 39.06,
    },
}
