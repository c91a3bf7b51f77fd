"""bench profiles"""

from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError
from harness.cli.commands import shared_options as shared

EXAMPLES = """\b
Examples:
  bench profiles                        list them
  bench profiles pixel10                its settings, and the reasons
  bench profiles --write phone.toml     make one for the attached phone
"""


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A profile's name, or a TOML file.")
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a profile of a device to this file.")
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The device to describe. Default: the one phone."),
    ] = None,
    json_output: shared.Json = False,
) -> None:
    """List the profiles, show one, or write one for a device."""
    if name is not None and (write or device):
        raise InputError("Give a profile's name to show it, or --write and --device; not both.")
    if name is not None:
        _show(name, json_output)
    elif write or device:
        _write(device, write, json_output)
    else:
        _list(json_output)


def _list(json_output: bool) -> None:
    from device_profiles import all_profiles
    from harness.cli import terminal

    if json_output:
        terminal.print_json({"profiles": [profile.model_dump() for profile in all_profiles()]})
        return
    rows = (
        [p.name, p.precision, p.storage, str(p.workgroup), p.robust, p.description]
        for p in all_profiles()
    )
    headers = ["profile", "precision", "storage", "workgroup", "robust", "for"]
    terminal.table(headers, rows, right=["workgroup"], optional=["robust", "workgroup"])


def _show(name: str, json_output: bool) -> None:
    from device_profiles import SETTINGS, load_profile
    from harness.cli import terminal

    profile = load_profile(name)
    if json_output:
        terminal.print_json(profile.model_dump())
        return
    terminal.paragraph(": ".join(filter(None, [profile.name, profile.description])))
    if profile.lineage[1:]:
        terminal.out.print(f"Inherits from {', then '.join(profile.lineage[1:])}.")
    terminal.out.print()
    settings = (
        [key, str(getattr(profile, key)).lower(), profile.reasons.get(key, "")] for key in SETTINGS
    )
    terminal.table(["setting", "value", "why"], (row for row in settings if row[1] != "none"))
    if profile.limits:
        terminal.out.print()
        limits = ([key, str(value)] for key, value in profile.limits.items())
        terminal.table(["limit", "value"], limits, right=["value"])
        terminal.out.print()
        terminal.paragraph(f"Source: {profile.limits_source or 'not given'}.")


def _write(choice: str | None, path: Path | None, json_output: bool) -> None:
    from device_profiles import load_profile
    from harness.cli import terminal
    from harness.devices import select_one
    from harness.devices.profile_writer import profile_text

    if path is None:
        raise InputError("--device needs --write FILE.toml, the file to put its profile in.")
    if path.exists():
        raise InputError(f"{path} exists already. Remove it, or give another name.")
    with select_one(choice) as device, device.start_runner() as runner:
        text = profile_text(device, runner.probe())
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    terminal.console(json_output).print(f"Wrote {device.name}'s profile to {path}.")
    if json_output:
        terminal.print_json({"path": path, **load_profile(str(path.absolute())).model_dump()})
