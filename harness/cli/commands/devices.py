"""bench devices"""

from harness.cli.commands import shared_options as shared

EXAMPLES = """\b
Examples:
  bench devices
  bench doctor --device SERIAL      try each step on one of them
"""


def command(json_output: shared.Json = False) -> None:
    """List the attached phones, and this machine's GPU.

    Says how to fix any that is not ready.
    """
    from harness.cli import terminal
    from harness.devices.inventory import inventory

    entries = inventory()
    if json_output:
        terminal.print_json({"devices": [vars(entry) for entry in entries]})
        return
    headers = ["device", "serial", "state", "profile", "android", "gpu"]
    terminal.table(headers, ([getattr(entry, h) or "-" for h in headers] for entry in entries))
    for entry in entries:
        if entry.problem:
            terminal.out.print(f"\n{entry.problem}")
    if len(entries) == 1:
        terminal.out.print("\nNo phone is attached. Turn on USB debugging on one, and plug it in.")
