"""What an unrooted phone says of its temperature, battery, screen and clocks."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from backend.errors import ToolError

SEPARATOR = "--vkbench--"
_GPU_CLOCKS = (
    "/sys/class/devfreq/*gpu*/cur_freq",  # PowerVR
    "/sys/class/misc/mali0/device/cur_freq",
    "/sys/class/kgsl/kgsl-3d0/gpuclk",  # Adreno
)
# One command, since each costs a connection. Any part may be missing or forbidden.
COMMAND = "".join(
    f"{part} 2>/dev/null; echo; echo {SEPARATOR}; "
    for part in (
        "dumpsys thermalservice",
        "dumpsys battery",
        "dumpsys power 2>/dev/null | grep mWakefulness=",
        f"cat {' '.join(_GPU_CLOCKS)}",
        "cat /sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
    )
)

_CPU, _GPU, _BATTERY, _SKIN = range(4)  # Android's temperature types
_PROCESSOR_COOLING = (2, 3)  # its cooling device types for the CPU and the GPU


@dataclass(frozen=True)
class Conditions:
    """A phone's state at one moment. A reading that it does not give is None."""

    throttled: bool | None = None
    thermal_status: int | None = None
    skin_c: float | None = None
    gpu_c: float | None = None
    cpu_c: float | None = None
    battery_c: float | None = None
    battery_percent: float | None = None
    charging: bool | None = None
    screen_on: bool | None = None
    gpu_mhz: float | None = None
    cpu_mhz: float | None = None


def read_conditions(shell: Callable[[str], str]) -> Conditions:
    try:
        return parse_conditions(shell(COMMAND))
    except ToolError:
        return Conditions()  # if the phone has gone, the next sample says so


def parse_conditions(output: str) -> Conditions:
    thermal, battery, power, gpu_clock, cpu_clocks = [*output.split(SEPARATOR), *[""] * 4][:5]
    status = _number(thermal, "Thermal Status")
    # The cached block before these two is stale.
    sensors = _entries(thermal, "Current temperatures from HAL:")
    coolers = _entries(thermal, "Current cooling devices from HAL:")
    signs = [value for kind, value in coolers if kind in _PROCESSOR_COOLING]
    signs += [] if status is None else [status]

    if "UPDATES STOPPED" in battery:
        battery = ""  # the values are frozen
    level, scale = _number(battery, "level"), _number(battery, "scale")
    tenths = _number(battery, "temperature")
    sources = re.findall(r"^[ \t]*\w+ powered: (true|false)\s*$", battery, re.MULTILINE)
    wakefulness = re.search(r"\bmWakefulness=(\w+)", power)
    return Conditions(
        throttled=max(signs) > 0 if signs else None,
        thermal_status=status,
        skin_c=_hottest(sensors, _SKIN),
        gpu_c=_hottest(sensors, _GPU),
        cpu_c=_hottest(sensors, _CPU),
        battery_c=_hottest(sensors, _BATTERY) if tenths is None else tenths / 10,
        battery_percent=100 * level / scale if level is not None and scale else None,
        charging="true" in sources if sources else None,
        screen_on=wakefulness[1] in ("Awake", "Dreaming") if wakefulness else None,
        gpu_mhz=_megahertz(gpu_clock),
        cpu_mhz=_megahertz(cpu_clocks),
    )


def _number(text: str, key: str) -> int | None:
    found = re.search(rf"^[ \t]*{key}: (-?\d{{1,10}})\s*$", text, re.MULTILINE)
    return int(found[1]) if found else None


def _entries(text: str, heading: str) -> list[tuple[int, float]]:
    """The type and value of each indented line under the heading."""
    block = re.search(rf"^{heading}.*((?:\n[ \t].*)*)", text, re.MULTILINE)
    pattern = r"mValue=(-?\d+(?:\.\d+)?(?:E-?\d+)?), mType=(-?\d{1,10})\b"
    pairs = re.findall(pattern, block[1]) if block else []
    return [(int(kind), float(value)) for value, kind in pairs if math.isfinite(float(value))]


def _hottest(sensors: list[tuple[int, float]], wanted: int) -> float | None:
    """A sensor that is switched off reads zero or less."""
    return max((value for kind, value in sensors if kind == wanted and value > 0), default=None)


def _megahertz(text: str) -> float | None:
    """The fastest clock listed. Drivers write Hz or kHz, and no clock is as low as 10 MHz."""
    clocks = (int(word) for word in text.split() if word.isdecimal() and len(word) <= 11)
    fastest = max(clocks, default=0)
    if not fastest:
        return None
    return fastest / 1e6 if fastest >= 10_000_000 else fastest / 1e3
