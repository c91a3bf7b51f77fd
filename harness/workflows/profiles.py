"""`bench profiles --write`: a profile of a device, as a file."""

from pathlib import Path

from backend.errors import InputError
from harness.devices import select_one
from harness.devices.profile_writer import profile_text


def write_profile(choice: str | None, path: Path) -> str:
    """Returns the name of the device."""
    if path.exists():
        raise InputError(f"{path} exists already. Remove it, or give another name.")
    with select_one(choice) as device, device.start_runner() as runner:
        text = profile_text(device, runner.probe())
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return device.name
