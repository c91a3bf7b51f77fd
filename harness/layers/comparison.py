"""A tensor from the device beside what it should be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backend.ir.tensor import LARGEST_HALF
from harness.accuracy.allowance import Span
from harness.accuracy.bounds import bound_ratios

MASK = -1e9  # below this, a value stands for minus infinity, as in attention
# Healthy values stay within their bounds. Twice that leaves room for GPUs that we have not met.
CLEARLY_OUTSIDE = 2
# A bound is for the worst of millions of values. Over many, the root mean square of healthy errors
# is at most a twelfth of the bounds'.
MOST_ON_AVERAGE = 0.25


@dataclass(frozen=True)
class TensorComparison:
    """A tensor from the device, what it should be, and the error that its precision explains."""

    actual: np.ndarray
    expected: np.ndarray
    bound: np.ndarray
    span: Span | None = None  # of a tensor that is rounded to codes: all in it is right

    @property
    def ends(self) -> Span:
        """The lowest and the highest value that pass."""
        low, high = self.span or (self.expected, self.expected)
        return low - self.bound, high + self.bound

    @cached_property
    def error(self) -> np.ndarray:
        """Infinite for a NaN. Zero where even the CPU has no finite answer to hold it to."""
        with np.errstate(invalid="ignore", over="ignore"):
            right = np.clip(self.actual, *self.span) if self.span else self.expected
            error = np.abs(np.subtract(self.actual, right, dtype=_wide(self.expected)))
        error = np.where(np.isnan(error), np.inf, error)
        masked = (self.expected <= np.float32(MASK)) & (self.actual <= -LARGEST_HALF)
        return np.where(np.isfinite(self.expected) & ~masked, error, 0)

    @cached_property
    def ratios(self) -> np.ndarray:
        return bound_ratios(self.error, self.bound)

    @cached_property
    def ratio(self) -> float:
        """The worst error over its bound. Above 1, the tensor is wrong."""
        return float(self.ratios.max(initial=0))

    @cached_property
    def excess(self) -> float:
        """How far off it is, value by value or as a whole. Above 1, no rounding explains it."""
        return max(self.ratio / CLEARLY_OUTSIDE, self._excess_on_average())

    @property
    def clearly_wrong(self) -> bool:
        return self.excess > 1

    @property
    def suspect(self) -> bool:
        """Further off than healthy GPUs are known to be, but not enough to accuse."""
        return self.excess > 1 / CLEARLY_OUTSIDE

    @property
    def allowed(self) -> np.ndarray:
        """The bound beyond which a value takes part in the fault."""
        only_on_average = self.suspect and self.excess > self.ratio / CLEARLY_OUTSIDE
        return self.bound * MOST_ON_AVERAGE if only_on_average else self.bound

    @property
    def relative_error(self) -> float:
        scale = np.abs(self.expected[np.isfinite(self.expected)].astype(float)).max(initial=0)
        error = float(self.error.max(initial=0))
        return error / float(scale) if scale else error

    def worst(self) -> dict[str, object]:
        at = np.unravel_index(self.ratios.argmax(), self.expected.shape)
        return {
            "index": [int(i) for i in at],
            "expected": float(self.expected[at]),
            "actual": float(self.actual[at]),
            "allowed": float(self.bound[at]),
        }

    def _excess_on_average(self) -> float:
        """By the errors' root mean square, and by how far they lean to one side."""
        with np.errstate(over="ignore", invalid="ignore"):
            errors, bounds = (np.square(it, dtype=float).sum() for it in (self.error, self.bound))
            lean = np.where(self.actual > self.expected, self.ratios, -self.ratios).mean()
            averages = np.nan_to_num([np.sqrt(errors / bounds), abs(lean)], nan=0, posinf=0)
        if averages.max() <= MOST_ON_AVERAGE / CLEARLY_OUTSIDE:
            return 0
        # Equal values err together. In the root mean square, a few large bounds outweigh the rest.
        distinct = np.unique(self.expected, return_index=True)[1]
        squares = np.square(self.bound.ravel()[distinct], dtype=float)
        squares = squares[np.isfinite(squares)]
        weighty = squares.sum() ** 2 / np.square(squares).sum() if squares.size else 1
        counts = np.array([weighty, len(distinct)])
        return float((averages / (MOST_ON_AVERAGE + CLEARLY_OUTSIDE / np.sqrt(counts))).max())


def _wide(array: np.ndarray) -> np.dtype:
    return np.result_type(array, np.float32)
