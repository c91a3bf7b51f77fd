"""The checks of `bench doctor`."""

from harness.workflows.doctor.checkup import Checkup
from harness.workflows.doctor.machine import check_machine, check_somewhere_to_run
from harness.workflows.doctor.trial import check_device

__all__ = ["Checkup", "check_device", "check_machine", "check_somewhere_to_run"]
