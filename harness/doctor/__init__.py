"""The checks of `bench doctor`."""

from harness.doctor.checkup import Checkup
from harness.doctor.machine import check_machine, check_somewhere_to_run
from harness.doctor.trial import check_device

__all__ = ["Checkup", "check_device", "check_machine", "check_somewhere_to_run"]
