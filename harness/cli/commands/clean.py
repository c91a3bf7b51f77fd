"""bench clean"""

from typing import Annotated

import typer

from harness.cli.commands import shared_options as shared

EXAMPLES = """\b
Examples:
  bench clean                     the attached phone
  bench clean --device all        every phone
  bench clean --device host       this machine's cache
"""


def command(
    device: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A profile name, a serial, host or all. Default: the one phone."
        ),
    ] = None,
    json_output: shared.Json = False,
) -> None:
    """Remove vkbench's files from a phone, or its cache here.

    Results are kept.
    """
    from backend.errors import ToolError
    from harness.cli import terminal
    from harness.devices import select_devices

    cleaned, problems = [], []
    for chosen in select_devices(device):
        try:
            with chosen:
                freed = chosen.clean()
        except ToolError as error:
            problems.append(str(error))
            continue
        cleaned.append({"device": chosen.name, "serial": chosen.serial, "freed_bytes": freed})
        terminal.console(json_output).print(f"{chosen.name}: removed {freed / 1e6:.1f} MB")
    if problems:
        raise ToolError("\n".join(problems))
    if json_output:
        terminal.print_json({"cleaned": cleaned})
