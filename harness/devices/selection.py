"""What --device means."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from backend.errors import InputError, ToolError
from device_profiles import Profile, ProfileError, load_profile, nearest_names
from harness.devices.adb import Server
from harness.devices.device import Device
from harness.devices.host import Host
from harness.devices.matching import phone_profile
from harness.devices.phone import Phone

NONE_ATTACHED = (
    "No phone is attached. Turn on USB debugging in the phone's Developer options and plug it in, "
    "or pass --device host."
)


def select_devices(choice: str | None) -> list[Device]:
    """The devices for `host`, `all`, a serial, a profile or a model name; with None, the one."""
    choice = choice if choice is not None else os.environ.get("ANDROID_SERIAL") or None
    keyword = choice.casefold() if choice else choice
    if keyword == "host":
        return [Host()]
    server = Server()
    states = server.states()
    if choice in states:  # the other phones are not even asked for their names
        return [_only([Phone(server, choice, states[choice])])]
    phones = _each_once(_ask(server, states))
    if choice is None:
        return [_only(phones) if phones else Host()]
    if keyword != "all":
        return [_only(_named(choice, phones))]
    if not phones:
        raise ToolError(NONE_ATTACHED)
    names = Counter(phone.name for phone in phones)
    for phone in phones:
        if names[phone.name] > 1:
            phone.name = f"{phone.name} ({phone.serial})"
    return list(phones)


def select_one(choice: str | None) -> Device:
    devices = select_devices(choice)
    if len(devices) > 1:
        raise InputError("This takes one device at a time. `bench devices` lists their serials.")
    return devices[0]


def attached_phones() -> list[Phone]:
    """Everything that adb lists, ready or not."""
    server = Server()
    return _ask(server, server.states())


def _ask(server: Server, states: dict[str, str]) -> list[Phone]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda serial: Phone(server, serial, states[serial]), sorted(states)))


def _each_once(phones: list[Phone]) -> list[Phone]:
    """adb lists a phone twice if it is on both USB and Wi-Fi. Keep the cable."""
    kept: dict[str, Phone] = {}
    for phone in phones:
        if phone.identity not in kept or phone.serial == phone.hardware_serial:
            kept[phone.identity] = phone
    return list(kept.values())


def _only(phones: list[Phone]) -> Phone:
    if len(phones) > 1:
        raise InputError(
            f"More than one phone could be meant. Pass --device with a serial, or --device all. "
            f"{_inventory(phones)}"
        )
    if phones[0].problem:
        raise ToolError(phones[0].problem)
    return phones[0]


def _named(choice: str, phones: list[Phone]) -> list[Phone]:
    try:
        profile = load_profile(choice)
    except ProfileError:
        found = [
            phone
            for phone in phones
            if choice == phone.hardware_serial or choice.casefold() == phone.name.casefold()
        ]
        if not found and (choice.lower().endswith(".toml") or nearest_names(choice)):
            raise
        if not found:
            raise ToolError(
                f"No attached phone is called '{choice}'. {_inventory(phones)}"
            ) from None
        return found
    found = [phone for phone in phones if _fits(profile, phone)]
    if not found:
        raise ToolError(
            f"No attached phone matches the profile {profile.name}. {_inventory(phones)}\n"
            f"To rehearse its settings on this machine, pass --device host --profile {choice}."
        )
    if profile.names_a_phone or choice.lower().endswith(".toml"):
        for phone in found:
            phone.named_profile = profile
    return found


def _fits(profile: Profile, phone: Phone) -> bool:
    if profile.names_a_phone:
        return profile.matches_phone(phone.properties)
    own = phone_profile(phone.properties)  # a family stands for the phones that inherit from it
    return own is not None and profile.name in own.lineage


def _inventory(phones: list[Phone]) -> str:
    if not phones:
        return NONE_ATTACHED
    lines = [
        f"\n  {phone.problem or f'{phone.serial}: {phone.name}'}"
        + (f" (profile {profile.name})" if (profile := phone_profile(phone.properties)) else "")
        for phone in phones
    ]
    return "Attached:" + "".join(lines)
