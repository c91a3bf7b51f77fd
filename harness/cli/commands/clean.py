"""bench clean"""

from harness.cli.commands import Reply, option

EXAMPLES = """\b
Examples:
  bench clean                     the attached phone
  bench clean --device all        every phone
  bench clean --device host       this machine's cache
"""


def command(
    device: str | None = option(
        "--device NAME", "A profile name, a serial, host or all. Default: the one phone."
    ),
) -> Reply:
    """Remove vkbench's files from a phone, or its cache here.

    Results are kept.
    """
    from harness.cli import terminal
    from harness.workflows.clean import clean

    cleaned = []
    for done in clean(device):
        terminal.out.print(f"{done.device}: removed {done.freed_bytes / 1e6:.1f} MB")
        cleaned.append(done._asdict())
    return Reply(lambda: {"cleaned": cleaned})
