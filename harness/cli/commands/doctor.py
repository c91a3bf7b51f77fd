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
    from harness.workflows.doctor import (
        Checkup,
        check_device,
        check_machine,
        check_somewhere_to_run,
    )
    from harness.workflows.doctor.checkup import DETAIL_COLUMN

    def show(text: str) -> None:
        for line in text.splitlines():
            terminal.paragraph(line, hang=DETAIL_COLUMN)

    checkup = Checkup(show)
    check_machine(checkup)
    if device is None:
        check_somewhere_to_run(checkup)
    else:
        check_device(checkup, device)
        out = out or REPORT
    terminal.out.print(f"\n{checkup.conclusion()}")
    if out:
        checkup.write(out)
        terminal.paragraph(f"Wrote {out}, with no serial numbers: attach it to a bug report.")
    return Reply(
        lambda: {"checks": [vars(check) for check in checkup.checks], "report": out},
        checkup.exit_status(),
    )
