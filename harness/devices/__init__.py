"""Where models run: this machine, or phones over adb."""

from harness.devices.device import Device
from harness.devices.host import Host
from harness.devices.matching import rehearsal_gpu
from harness.devices.selection import attached_phones, select_devices, select_one

__all__ = ["Device", "Host", "attached_phones", "rehearsal_gpu", "select_devices", "select_one"]
