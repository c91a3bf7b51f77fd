"""`bench clean`: removes our files from devices."""

from collections.abc import Iterator
from typing import NamedTuple

from backend.errors import ToolError
from harness.devices import select_devices


class Cleaned(NamedTuple):
    device: str
    serial: str | None
    freed_bytes: int


def clean(choice: str | None) -> Iterator[Cleaned]:
    """A device that fails does not stop the others: its error is raised at the end."""
    problems = []
    for device in select_devices(choice):
        try:
            with device:
                freed = device.clean()
        except ToolError as error:
            problems.append(str(error))
        else:
            yield Cleaned(device.name, device.serial, freed)
    if problems:
        raise ToolError("\n".join(problems))
