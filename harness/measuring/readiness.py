"""Waiting until a phone is cool and charged enough to be measured."""

from collections.abc import Callable

from backend.errors import ToolError
from harness.measuring.conditions import Conditions
from harness.support.clock import Clock
from harness.support.progress import Line

WARM_SKIN_C = 37.0  # a Pixel 8 starts cooling here, while its thermal status still reads 0
COOL_MARGIN_C = 1.0  # once waiting, go this much lower, or the first round would undo the wait
MIN_BATTERY_PERCENT = 25  # below it, phones cap their clocks to save power
POLL_S = 2.0


class Readiness:
    """Waits for a phone. One time limit covers all waits, so that a run always ends."""

    def __init__(
        self, read: Callable[[], Conditions], patience_s: float, clock: Clock, line: Line
    ) -> None:
        self.read = read
        self.patience_s = patience_s
        self._clock = clock
        self._line = line

    def wait(self) -> tuple[float, str]:
        """The seconds waited and the reason, or (0, "")."""
        if self.patience_s <= 0:
            return 0.0, ""
        first = reason = _obstacle(self.read(), WARM_SKIN_C)
        if not first:
            return 0.0, ""
        self._line.event(f"waiting up to {self.patience_s:.0f} s for the phone: {first}")
        start = self._clock.now()
        while reason and (left := self.patience_s - (self._clock.now() - start)) > 0:
            self._line.status(f"waiting, {left:.0f} s left: {reason}")
            self._clock.sleep(min(POLL_S, left))
            reason = _obstacle(self.read(), WARM_SKIN_C - COOL_MARGIN_C)
        waited = self._clock.now() - start
        self.patience_s -= waited
        if reason:
            self._line.event(f"measuring anyway after {waited:.0f} s (--max-wait): {reason}")
        else:
            self._line.event(f"ready after {waited:.0f} s")
        return waited, first


def _obstacle(now: Conditions, skin_limit_c: float) -> str:
    if now.battery_percent is not None and now.battery_percent < MIN_BATTERY_PERCENT:
        low = f"battery at {now.battery_percent:.0f}%, under {MIN_BATTERY_PERCENT}%"
        if now.charging is False:
            raise ToolError(
                f"The phone has its {low}, and is not charging. "
                "Charge it, or pass --max-wait 0 to measure it as it is."
            )
        return low
    skin = "unknown" if now.skin_c is None else f"{now.skin_c:.1f} C"
    if now.throttled:
        return f"throttled, skin {skin}"
    if now.skin_c is not None and now.skin_c >= skin_limit_c:
        return f"warm, skin {skin}"
    return ""
