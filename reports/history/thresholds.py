"""The metrics that are tracked, and how large a change in each must be to count."""

from dataclasses import dataclass
from functools import cache

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reports.analysis.statistics import RUN_TO_RUN
from reports.history.detection import Rule


class Thresholds(BaseModel):
    """A suite's `[thresholds]`. The first four are shares: 0.03 is 3%."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    latency: float = Field(default=0.03, gt=0, le=1)
    error: float = Field(default=0.5, gt=0)
    memory: float = Field(default=0.02, gt=0, le=1)
    accuracy: float = Field(default=0.01, gt=0, le=1)
    max_error: float | None = Field(default=None, gt=0)
    fail_on_phone: bool = True  # whether a slowdown that the control shares fails the night


@dataclass(frozen=True)
class Metric:
    name: str
    column: str
    noise: float  # between nights
    baseline: int  # nights
    floor: float  # values below it are all the same
    inverted: bool = False  # less is worse, so its reciprocal is what is tracked

    def rule(self, thresholds: Thresholds, after_acceptance: bool = False) -> Rule:
        baseline = 1 if after_acceptance else self.baseline
        return Rule(getattr(thresholds, self.name), self.noise, baseline)


LATENCY = Metric("latency", "median_ms", RUN_TO_RUN, 3, 1e-6)
ACCURACY = Metric("accuracy", "top1", 1e-4, 1, 1e-3, inverted=True)
ERROR = Metric("error", "max_rel_error", 1e-4, 1, 2e-6)
# In a quantized model, one tie that rounds the other way takes the error from none to whole steps.
QUANTIZED_ERROR_FLOOR = 0.05
# Error and memory repeat exactly on most drivers. Under the floor, error is fp32's rounding.
METRICS = (LATENCY, ERROR, Metric("memory", "memory_bytes", 1e-4, 1, 1), ACCURACY)


@cache
def stored_thresholds(text: str) -> Thresholds:
    """From a result's `thresholds` column. Results that no suite made get the defaults."""
    try:
        return Thresholds.model_validate_json(text)
    except ValidationError:
        return Thresholds()
