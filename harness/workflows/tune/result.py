"""What came of tuning one precision and storage of one model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.tunings.files import Rejection
from harness.workflows.tune.confirmation import Contender
from reports.analysis import wording


@dataclass
class TuneResult:
    model: str
    shape: str
    precision: str
    storage: str
    workgroup: int
    asked: bool  # False for the other storage, which is tried on the off chance
    status: str = "ok"  # or why nothing was tuned: skipped, wrong, failed or unsupported
    reason: str = ""
    default_ms: float | None = None
    tuned_ms: float | None = None
    ratio: float | None = None  # tuned over default, and its interval; None if the default stays
    low: float | None = None
    high: float | None = None
    changed: int = 0  # layers
    layers: int = 0
    tried: int = 0  # candidates, in earlier searches too
    untried: int = 0
    finished: bool = False  # more time would find nothing more
    loads: int = 0  # by this search, without those of the confirmation
    rejected: list[Rejection] = field(default_factory=list)
    instead_of: str = ""
    tuning: str = ""
    file: Path | None = None

    def describe(
        self, best: Contender, default: Contender, contenders: Sequence[Contender]
    ) -> None:
        search, log = best.search, best.search.log
        self.default_ms, self.tuned_ms = default.median_ms, best.median_ms
        self.changed, self.layers = len(best.picks), len(search.labels)
        self.tried, self.untried = log.tried(search.labels), search.untried
        self.finished = not (log.explore(search.labels) or log.retime(search.labels))
        self.loads, self.rejected = search.loads, log.rejected
        if best is not default:
            ratio = best.over(default, len(contenders))
            self.ratio, self.low, self.high = ratio.ratio, ratio.low, ratio.high
            before, after = wording.figure(default.median_ms), wording.figure(best.median_ms)
            self.reason = f"From {before} to {after} ms: {wording.change(ratio)}."
        elif not contenders:
            self.reason = "No candidate that was tried beat a layer's default."
        elif fault := contenders[0].fault:
            self.reason = f"The default stays. Together, the winners were {fault[0]}: {fault[1]}"
        else:
            change = wording.change(contenders[0].over(default, len(contenders)))
            self.reason = f"The default stays. The winners were not clearly faster: {change}."
