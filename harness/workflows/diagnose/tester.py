"""Tries plans for a diagnosis, each often enough to meet a fault that comes and goes."""

import math
from dataclasses import replace

from backend.plan import Plan
from harness.accuracy.cpu import Arrays
from harness.session.session import Session
from harness.session.trial import Judge, Repeats, Trial, try_plan

# A fault that shows in a fifth of runs gets past this many once in 1,200 times.
DEFAULT_REPEATS = 32
REPEAT_S = 4.0  # a slow model gets fewer, unless the user has chosen a number
CHANCE_OF_MISSING = 1e-3
MOST_REPEATS = 500


class Tester:
    def __init__(self, session: Session) -> None:
        self.session, self.line = session, session.line
        asked, loads = session.options.repeats, session.options.loads
        self.repeats = Repeats(asked or DEFAULT_REPEATS, math.inf if asked else REPEAT_S, loads)

    def run(self, plan: Plan, inputs: Arrays, is_wrong: Judge, counting: bool = False) -> Trial:
        repeats = replace(self.repeats, counting=counting)
        return try_plan(self.session, plan, inputs, is_wrong, repeats)

    def pace(self, first: Trial) -> None:
        """Repeat later trials enough to meet a fault that is half as common as it seemed."""
        if first.wrong and first.right:
            rate = first.wrong_runs / len(first.wall_ms) / 2
            needed = min(math.ceil(math.log(CHANCE_OF_MISSING) / math.log1p(-rate)), MOST_REPEATS)
            self.repeats = Repeats(max(self.repeats.count, needed), loads=self.repeats.loads)
        elif self.repeats.seconds < math.inf:
            self.repeats = replace(self.repeats, seconds=REPEAT_S / 4)
