"""Outputs that say nothing: one value everywhere would pass for them."""

import numpy as np

from harness.accuracy.cpu import Arrays
from harness.accuracy.reference import Reference

FAINT = 1e-2  # a spread below this, or this share of larger values, may be lost in half's error
NEAR = 0.25  # of the spread. Every constant is off by at least half of it.


def silent_outputs(reference: Reference, outputs: Arrays, precision: str) -> list[str]:
    """The outputs for which a constant would pass, except varied ones that are nearly right."""
    silent = []
    for name in reference.computed:
        expected = reference.outputs[name]
        if name in reference.labels and np.ptp(expected * 1.0) and np.ptp(outputs[name] * 1.0):
            continue  # labels that differ from each other came from no dead kernel
        near = np.abs(outputs[name].astype(float) - expected).max() < NEAR * spread(expected)
        if near and (precision == "fp32" or not is_faint(expected)):
            continue
        if _constant_passes(expected, reference.quick_bounds(precision)[name]):
            silent.append(name)
    return silent


def spread(output: np.ndarray) -> float:
    """How far its values lie apart. A lone value is measured from zero."""
    low, high = float(output.min()), float(output.max())
    return high - low if output.size > 1 else abs(high)


def is_faint(output: np.ndarray) -> bool:
    peak = float(np.abs(output).max()) if output.dtype.kind == "f" else 0
    return spread(output) <= FAINT * max(peak, 1)


def _constant_passes(expected: np.ndarray, bound: np.ndarray) -> bool:
    """For a lone element only zero counts."""
    low, high = (expected - bound).max(), (expected + bound).min()
    return bool(low <= high if expected.size > 1 else low <= 0 <= high)
