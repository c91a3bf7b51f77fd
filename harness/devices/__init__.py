"""Where models run: this machine, or phones over adb."""

from harness.devices.device import Device, Host
from harness.devices.matching import choose_profile, rehearsal_gpu
from harness.devices.phone import Phone
from harness.devices.selection import attached_phones, select_devices, select_one

__all__ = [
    "Device",
    "Host",
    "Phone",
    "attached_phones",
    "choose_profile",
    "rehearsal_gpu",
    "select_devices",
    "select_one",
]
