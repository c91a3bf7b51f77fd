"""A list of checks, shown as they finish and written out with nothing private in them."""

import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from backend.errors import InputError, ToolError, UnsupportedError
from harness.devices.phone import Phone

Status = Literal["ok", "note", "wrong", "failed"]
STATUS_WIDTH = 7
DETAIL_COLUMN = 25


@dataclass
class Check:
    name: str
    status: Status = "ok"
    detail: str = ""

    def __str__(self) -> str:
        start = f"{self.status:<{STATUS_WIDTH}}{self.name} ".ljust(DETAIL_COLUMN)
        return start + self.detail.replace("\n", "\n" + " " * len(start))


class Checkup:
    def __init__(self, show: Callable[[str], None]) -> None:
        self.checks: list[Check] = []
        self._show = show
        self._private = {str(Path.home()): "~", platform.node(): "<computer>"}

    @contextmanager
    def step(self, name: str, *, needed: bool = True) -> Iterator[Check]:
        """A failure inside the block ends the block and is recorded, and the checkup goes on."""
        check = Check(name)
        try:
            yield check
        except ToolError as error:
            check.status, check.detail = "failed" if needed else "note", str(error)
        except UnsupportedError as error:
            check.status, check.detail = "note", f"not supported: {error}"
        self.checks.append(check)
        self._show(str(check))

    def keep_private(self, phone: Phone) -> None:
        for serial in (phone.serial, phone.hardware_serial):
            self._private[serial] = "<serial>"

    def hide(self, text: str, placeholder: str) -> None:
        self._private[text] = placeholder

    def exit_status(self) -> int:
        statuses = {check.status for check in self.checks}
        return 3 if "failed" in statuses else int("wrong" in statuses)

    def conclusion(self) -> str:
        bad = [check.name for check in self.checks if check.status in ("wrong", "failed")]
        return f"Needs attention: {', '.join(bad)}." if bad else "Ready to run."

    def write(self, path: Path) -> None:
        text = "\n".join([*map(str, self.checks), "", self.conclusion(), ""])
        # Longest first, since a wireless serial holds the hardware one.
        for secret in sorted(filter(None, self._private), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", self._private[secret], text)
        try:
            path.write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot write the report to {path}: {error.strerror}.") from None
