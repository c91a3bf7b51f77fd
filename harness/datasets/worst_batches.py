"""Compares every batch with the CPU's outputs, and keeps those that stand out for the judge.

The judge simulates the arithmetic, which takes as long as a hundred inferences on the CPU.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from harness.accuracy.cpu import Arrays
from harness.accuracy.silence import spread

KEPT = 3  # by each measure


@dataclass(frozen=True, eq=False)
class Batch:
    name: str
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]  # the device's


class WorstBatches:
    """Ranked by several measures, so that samples with a large rounding error hide no fault."""

    def __init__(self, scores: str, typical_peak: float) -> None:
        self._scores, self._typical_peak = scores, typical_peak
        self._worst: dict[str, list[tuple[tuple[float, float], Batch]]] = defaultdict(list)

    def see(self, batch: Batch, expected: Arrays) -> None:
        variety = spread(expected[self._scores])  # of equal errors, keep the most varied scores
        for measure, size in self._measures(batch.outputs, expected).items():
            if size or measure == "scores":
                worst = self._worst[measure]
                worst.append(((np.nan_to_num(size, nan=np.inf), variety), batch))
                worst.sort(key=lambda entry: entry[0], reverse=True)
                del worst[KEPT:]

    def suspects(self) -> list[Batch]:
        return list(dict.fromkeys(batch for worst in self._worst.values() for _, batch in worst))

    def _measures(self, outputs: Arrays, expected: Arrays) -> dict[str, float]:
        size = len(expected[self._scores])
        relative, unequal = [0.0], 0
        with np.errstate(invalid="ignore"):
            for name, right in expected.items():
                if right.dtype.kind != "f" and name != self._scores:
                    unequal += int(np.count_nonzero(outputs[name] != right))
                    continue
                rows = size if right.shape[:1] == (size,) else 1
                error = np.abs(outputs[name].astype(float) - right).reshape(rows, -1).max(1)
                peak = np.abs(right, dtype=float).reshape(rows, -1).max(1)
                relative.append((error / np.maximum(peak, np.finfo("f4").tiny)).max())
            given, right = (
                scores[self._scores].reshape(size, -1).astype(float)
                for scores in (outputs, expected)
            )
            overturned = right.max(1) - right[np.arange(size), given.argmax(1)]
            # Large scores have large rounding errors, and tiny ones have large relative errors.
            scale = np.abs(right).max(1) + self._typical_peak
            return {
                "relative": float(np.max(relative)),
                "scores": float((np.abs(given - right).max(1) / scale).max()),
                "overturned lead": float(overturned.max()),
                "unequal integers": unequal,
            }
