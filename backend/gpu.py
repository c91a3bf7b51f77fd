"""What the runner finds out about a GPU."""

from dataclasses import dataclass, field

# Optional device features, by Vulkan's names. Each is a row of runner/src/features.c.
ROBUST_ACCESS = "robustBufferAccess"
FLOAT16 = "shaderFloat16"
INTEGER_DOT = "shaderIntegerDotProduct"
PIPELINE_STATISTICS = "pipelineExecutableInfo"  # the compiler reports registers and spills


@dataclass(frozen=True)
class Limits:
    """The limits that plans respect. The defaults are those of the Android 2022 baseline."""

    workgroup_invocations: int = 128
    workgroup_count: int = 65535  # the smallest of the three axes
    shared_memory: int = 16384
    push_constants: int = 128
    uniform_alignment: int = 256
    storage_alignment: int = 256
    storage_range: int = 1 << 27
    storage_bindings: int = 4  # buffers that one shader may use
    image_2d: int = 4096


@dataclass(frozen=True)
class Gpu:
    name: str
    vendor_id: int = 0
    device_id: int = 0
    kind: str = "integrated"  # integrated, discrete, virtual, cpu or other
    driver: str = ""  # name and version, for people to read
    api_version: str = "1.1"
    limits: Limits = Limits()
    subgroup_size: int = 0
    features: tuple[str, ...] = ()  # the optional ones that it has
    # Image format to its largest side, where a linear 2D image can be both sampled and stored.
    linear_images: dict[str, int] = field(default_factory=dict, hash=False)
    memory_types: tuple[int, ...] = ()  # VkMemoryPropertyFlags, in the driver's order
    timestamp_bits: int = 0  # 0: no timestamps
    timestamp_period_ns: float = 0.0


ANY_GPU = Gpu("any")  # the Android 2022 baseline's limits, and no optional feature
