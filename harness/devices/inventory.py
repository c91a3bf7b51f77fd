"""What is there to run on, found without taking a phone's lock or writing to it."""

from dataclasses import dataclass

from backend.errors import ToolError
from harness.devices.host import Host
from harness.devices.matching import phone_profile
from harness.devices.phone import Phone
from harness.devices.selection import attached_phones


@dataclass
class Listing:
    device: str
    state: str = "ready"
    serial: str | None = None
    profile: str | None = None  # None if only the GPU can decide it
    android: str | None = None
    gpu: str | None = None  # a phone's is known only once the runner has run there
    problem: str | None = None


def inventory() -> list[Listing]:
    try:
        phones = [describe(phone) for phone in attached_phones()]
    except ToolError as error:
        phones = [Listing("phones", "unknown", problem=str(error))]
    return [*phones, _host()]


def describe(phone: Phone) -> Listing:
    entry = Listing(phone.model or "phone", serial=phone.serial, android=phone.android or None)
    if phone.problem:
        entry.state, entry.problem = phone.state, phone.problem
        return entry
    profile = phone_profile(phone.properties)
    entry.profile = profile.name if profile else None
    try:
        phone.runner_target()
    except ToolError as error:
        entry.state, entry.problem = "unsupported", str(error)
    return entry


def _host() -> Listing:
    try:
        with Host().start_runner() as runner:
            return Listing("host", profile="generic", gpu=runner.probe().name)
    except ToolError as error:
        return Listing("host", "unavailable", problem=str(error))
