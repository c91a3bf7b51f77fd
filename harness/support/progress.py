"""How a workflow tells of its progress. Whoever calls it decides what is shown."""

from dataclasses import dataclass, replace
from typing import Protocol


class Display(Protocol):
    def status(self, row: str, text: str | None) -> None:
        """What is happening now. It replaces the row's last status, and None removes the row."""

    def event(self, text: str) -> None:
        """What is worth keeping in a log."""


@dataclass(frozen=True)
class Line:
    display: Display | None = None
    row: str = ""
    prefix: str = ""

    def about(self, topic: str) -> "Line":
        return replace(self, prefix=f"{self.prefix}{topic}: ")

    def beside(self, topic: str) -> "Line":
        """A row of its own, for work that goes on beside this."""
        return replace(self.about(topic), row=f"{self.row}/{topic}")

    def status(self, text: str) -> None:
        if self.display:
            self.display.status(self.row, self.prefix + text)

    def event(self, text: str) -> None:
        if self.display:
            self.display.event(self.prefix + text)

    def end(self) -> None:
        if self.display:
            self.display.status(self.row, None)


SILENT = Line()
