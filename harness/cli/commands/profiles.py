"""bench profiles"""

from pathlib import Path

from backend.errors import InputError
from harness.cli.commands import Reply, argument, option

EXAMPLES = """\b
Examples:
  bench profiles                        list them
  bench profiles pixel10                its settings, and the reasons
  bench profiles --write phone.toml     make one for the attached phone
"""
JSON_REPLACES_TEXT = True


def command(
    name: str | None = argument("NAME", "A profile's name, or a TOML file."),
    write: Path | None = option("--write FILE", "Write a profile of a device to this file."),
    device: str | None = option("--device NAME", "The device to describe. Default: the one phone."),
) -> Reply:
    """List the profiles, show one, or write one for a device."""
    if name is not None and (write or device):
        raise InputError("Give a profile's name to show it, or --write and --device; not both.")
    if device and not write:
        raise InputError("--device needs --write FILE.toml, the file to put its profile in.")
    from device_profiles import all_profiles, load_profile
    from harness.cli import terminal
    from harness.cli.printing.profiles import print_profile, print_profiles

    if write:
        from harness.workflows.profiles import write_profile

        terminal.out.quiet = False  # the JSON does not name the device
        terminal.out.print(f"Wrote {write_profile(device, write)}'s profile to {write}.")
        return Reply(lambda: {"path": write, **load_profile(str(write.absolute())).model_dump()})
    if name is not None:
        print_profile(profile := load_profile(name))
        return Reply(profile.model_dump)
    print_profiles(all_profiles())
    return Reply(lambda: {"profiles": [profile.model_dump() for profile in all_profiles()]})
