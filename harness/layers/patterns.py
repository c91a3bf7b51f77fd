"""Names the way in which a tensor is wrong."""

from dataclasses import dataclass
from math import prod

import numpy as np

from backend.ir.tensor import LARGEST_HALF
from harness.layers.comparison import TensorComparison

OFFSET, SCALE, ZEROS = "constant offset", "scale", "zeros"
NOT_FINITE, OVERFLOW, ROUNDING = "NaN or Inf", "half overflow", "ordinary rounding"
CHANNELS, SWAPPED, EDGES = "some channels", "swapped channels", "edges"
UNSTEADY, UNSTRUCTURED = "differs between runs", "unstructured"

# Of the elements that a pattern must explain. An activation after the fault distorts the rest.
NEARLY_ALL, MOST = 0.9, 0.5
WIDEST_EDGE = 3  # a 7x7 window's padding
MOST_LISTED = 8


@dataclass(frozen=True)
class Pattern:
    name: str
    detail: str


def name_pattern(comparison: TensorComparison, leaves_half: bool = False) -> Pattern:
    """`leaves_half`: a half variant of the layer may meet a value that half cannot hold."""
    shape = _as_nchw(comparison.expected.shape)
    actual, expected, bound, bad = (
        np.reshape(array, shape)
        for array in (
            comparison.actual.astype(float),
            comparison.expected.astype(float),
            comparison.allowed,
            comparison.error > comparison.allowed,
        )
    )
    count = f"{bad.sum():,} of {bad.size:,} values"
    if not bad.any():
        return Pattern(ROUNDING, "no value is further off than the precision explains")
    wild = ~(np.abs(actual) < LARGEST_HALF) | (np.abs(expected) > LARGEST_HALF)
    if leaves_half and wild[bad].mean() > MOST:
        return Pattern(OVERFLOW, f"{count} pass half's largest, {LARGEST_HALF:,.0f}")
    if leaves_half and np.isin(actual[bad], (expected.min(), expected.max())).mean() > MOST:
        return Pattern(OVERFLOW, f"{count} pass {LARGEST_HALF:,.0f} before the activation")
    # Values that a ReLU or a clip has pinned can hide any fault, so they prove no pattern wrong.
    telling = bad | ((expected != 0) & (expected != expected.max()))
    place = _place(bad, telling)
    if not np.isfinite(actual[bad]).all():
        where = f", {place.detail}" if place else ""
        broken = f"{np.sum(~np.isfinite(actual) & bad):,} of {bad.size:,} values"
        return Pattern(NOT_FINITE, f"{broken} are not finite{where}")
    values = _values(actual[bad], expected[bad], bound[bad])
    if values:
        pattern, slope, shift = values
        fits = np.abs(slope * expected + shift - actual) <= 2 * bound
        # Where it would show and does not, the fault is confined to a place.
        if not place or (fits | bad)[telling].mean() > NEARLY_ALL:
            return Pattern(pattern.name, f"{count} {pattern.detail}")
        return Pattern(place.name, f"{count} {pattern.detail}, {place.detail}")
    if swapped := _swapped(actual, expected, bound, bad):
        return swapped
    if place:
        return Pattern(place.name, f"{count} are wrong, {place.detail}")
    return Pattern(UNSTRUCTURED, f"{count} are wrong, in no way that has a name")


def _as_nchw(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    if len(shape) < 4:  # rows of features, as in a classifier or a transformer
        return prod(shape[:-1]), prod(shape[-1:]), 1, 1
    return shape[0], shape[1], prod(shape[2:-1]), shape[-1]


def _values(
    actual: np.ndarray, expected: np.ndarray, bound: np.ndarray
) -> tuple[Pattern, float, float] | None:
    """The pattern in wrong values, and the slope and shift that turn right ones into them."""
    if np.mean(actual == 0) > NEARLY_ALL:
        return Pattern(ZEROS, "are zero"), 0, 0
    offset = float(np.median(actual - expected))
    nonzero = expected != 0
    factor = float(np.median(actual[nonzero] / expected[nonzero])) if nonzero.any() else 1
    direction = "high" if offset > 0 else "low"
    guesses = [
        (Pattern(OFFSET, f"are {abs(offset):.3g} too {direction}"), 1.0, offset),
        (Pattern(SCALE, f"are {factor:.3g} times what they should be"), factor, 0.0),
    ]
    shares = [np.mean(np.abs(a * expected + b - actual) <= bound) for _, a, b in guesses]
    return guesses[int(np.argmax(shares))] if max(shares) > MOST else None


def _place(bad: np.ndarray, telling: np.ndarray) -> Pattern | None:
    _, _, height, width = bad.shape
    for edge in range(1, WIDEST_EDGE + 1):
        rows = slice(edge, -edge) if height > 1 else slice(None)
        inside = (..., rows, slice(edge, -edge))
        if width > 2 * edge and telling[inside].sum() > bad.sum() / 4 and not bad[inside].any():
            return Pattern(EDGES, f"only within {edge} of the edges")
    wrong, seen = bad.sum((0, 2, 3)), telling.sum((0, 2, 3))
    hit = np.flatnonzero(wrong)
    # With one value a channel, only a regular choice of channels is more than chance.
    regular = len(hit) > 2 and len(set(np.diff(hit))) == 1
    confined = seen[wrong == 0].sum() > (1 - NEARLY_ALL) * seen.sum()
    if confined and (bad[:, 0].size > 1 or regular) and wrong.sum() > MOST * seen[hit].sum():
        more = f" and {len(hit) - MOST_LISTED} more" if len(hit) > MOST_LISTED else ""
        listed = ", ".join(map(str, hit[:MOST_LISTED])) + more
        return Pattern(CHANNELS, f"only in channel{'s' * (len(hit) > 1)} {listed} of {len(wrong)}")
    return None


def _swapped(
    actual: np.ndarray, expected: np.ndarray, bound: np.ndarray, bad: np.ndarray
) -> Pattern | None:
    """Channels that hold the values of another in their texel."""
    hit, moves = np.flatnonzero(bad.any((0, 2, 3))), {}
    for channel in hit:
        first = channel - channel % 4
        for other in range(first, min(first + 4, bad.shape[1])):
            close = np.abs(actual[:, channel] - expected[:, other]) <= bound[:, other]
            if close.all() and actual[:, channel].any():
                moves[channel] = other
    if len(moves) <= MOST * len(hit):
        return None
    shown = (f"channel {a} holds {b}'s values" for a, b in list(moves.items())[:3])
    return Pattern(SWAPPED, ", ".join(shown))
