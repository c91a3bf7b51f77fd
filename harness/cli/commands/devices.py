"""bench devices"""

from harness.cli.commands import Reply

EXAMPLES = """\b
Examples:
  bench devices
  bench doctor --device SERIAL      try each step on one of them
"""
JSON_REPLACES_TEXT = True


def command() -> Reply:
    """List the attached phones, and this machine's GPU.

    Says how to fix any that is not ready.
    """
    from harness.cli import terminal
    from harness.devices.inventory import inventory

    entries = inventory()
    headers = ["device", "serial", "state", "profile", "android", "gpu"]
    terminal.table(headers, ([getattr(entry, h) or "-" for h in headers] for entry in entries))
    for entry in entries:
        if entry.problem:
            terminal.out.print(f"\n{entry.problem}")
    if len(entries) == 1:
        terminal.out.print("\nNo phone is attached. Turn on USB debugging on one, and plug it in.")
    return Reply(lambda: {"devices": [vars(entry) for entry in entries]})
