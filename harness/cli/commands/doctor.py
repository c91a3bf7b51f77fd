"""bench doctor"""

from pathlib import Path

from harness.cli.commands import Reply, option

EXAMPLES = """\b
Examples:
  bench doctor                      this machine's tools, and its phones
  bench doctor --device pixel10     each step on that phone, with a report
"""
REPORT = Path("vkbench-doctor.txt")


def command(
    device: str | None = option(
        "--device NAME", "Try each step on this device: a profile name, a serial or host."
    ),
    out: Path | None = option("--out FILE", f"The report's file. With --device: {REPORT}."),
) -> Reply:
    """Say what is there, what is missing, and how to get it."""
    from harness.cli import terminal
    from harness.workflows.doctor.checkup import DETAIL_COLUMN
    from harness.workflows.doctor.machine import check_up

    def show(text: str) -> None:
        for line in text.splitlines():
            terminal.paragraph(line, hang=DETAIL_COLUMN)

    checkup, out = check_up(device, show), out or (None if device is None else REPORT)
    terminal.out.print(f"\n{checkup.conclusion()}")
    if out:
        checkup.write(out)
        terminal.paragraph(f"Wrote {out}, with no serial numbers: attach it to a bug report.")
    return Reply(
        lambda: {"checks": [vars(check) for check in checkup.checks], "report": out},
        checkup.exit_status(),
    )
