"""Time ratios with intervals that hold on a drifting, noisy phone.

The unit is the round, never the sample: samples of one turn share a clock and a temperature, so
counting each would make intervals far too narrow. Everything is done on logarithms, since drift
and throttling multiply times.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc, stdtrit  # scipy.stats takes most of a second to import

CONFIDENCE = 0.95
# Used with fewer than MIN_ROUNDS, since so few cannot show the shape of their noise.
FEW_ROUNDS_CONFIDENCE = 0.99
# The share of rounds ignored at each end. A fifth survives a bursty neighbour, and on clean noise
# costs only about a seventh more rounds than a mean does.
TRIM = 0.2
# Added to both ends of every interval, for biases that no number of rounds averages out, such as
# where a variant's memory lies. It also pays for stopping on a spread that was low by chance.
BIAS_ALLOWANCE = 0.002
# Replaces BIAS_ALLOWANCE if there was only one runner process, whose own bias no round can show.
# It is an assumption: no phone has been measured.
ONE_PROCESS_ALLOWANCE = 0.01
# Variants whose whole interval lies within this of each other are the same for any practical end.
SAME_WITHIN = 0.02
# The half-width at which measuring may stop: a 3% difference then shows over 9 times in 10.
TIGHT = 0.014
# Fewer rounds estimate the spread too loosely to stop on it, or to rest an interval on it alone.
MIN_ROUNDS = 12
# Fewer rounds than this give no interval at all.
MIN_ROUNDS_FOR_INTERVAL = 3
# A pair needs this many: of two equal variants, one wins five rounds of five too often (6%).
MIN_ROUNDS_FOR_PAIR = 6
# Rounds needed for each order effect that is fitted, so that the fit cannot soak up the noise.
ROUNDS_PER_EFFECT = 6
# Below this p-value, processes disagree, and the interval comes from the spread between them.
PROCESS_SIGNIFICANCE = 0.05
# The standard deviation of a whole run's level, which nothing inside a run reveals. Published
# Pixel figures put the floor at 2.5%, and the second of two runs 3 to 8% slower.
RUN_TO_RUN = 0.03
# The order effect has stopped moving in its fourth digit by then.
FIT_STEPS = 12


@dataclass(frozen=True)
class Ratio:
    """B's time over A's, and its interval. With too few rounds, that runs from 0 to infinity."""

    ratio: float
    low: float = 0.0
    high: float = math.inf

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.high)

    @property
    def half_width(self) -> float:
        """As a share of the ratio: 0.01 is about plus or minus 1%."""
        return math.log(self.high / self.low) / 2 if self.bounded else math.inf

    @property
    def verdict(self) -> str:
        """What B is, against A."""
        if self.high < 1:
            return "faster"
        if self.low > 1:
            return "slower"
        if self.low > 1 / (1 + SAME_WITHIN) and self.high < 1 + SAME_WITHIN:
            return "same"
        return "inconclusive"


@dataclass(frozen=True)
class _Level:
    """An estimated centre, with its standard error and that error's degrees of freedom."""

    centre: float
    error: float
    freedom: float


def paired_ratio(
    a_ms: ArrayLike,
    b_ms: ArrayLike,
    a_position: ArrayLike | None = None,
    b_position: ArrayLike | None = None,
    processes: ArrayLike | None = None,
    best_of: int = 1,
) -> Ratio:
    """Compare two variants that took turns. Each argument has one value a round.

    Drift cancels within each round. The positions say whose turn came when, so that the penalty
    for running later is taken out and is not counted as noise. If B was picked for being the best
    of several, the interval widens (Bonferroni): one of many always looks good by luck.
    """
    logs = np.log(np.asarray(b_ms, float) / np.asarray(a_ms, float))
    fitted, inflation = 0, 1.0
    if a_position is not None and b_position is not None:
        design = _order_design(np.asarray(a_position, float), np.asarray(b_position, float))
        solve = np.linalg.pinv(design)
        for _ in range(FIT_STEPS):
            logs = logs - design[:, 1:] @ (solve[1:] @ _winsorized(logs))
        fitted = design.shape[1] - 1
        inflation = math.sqrt(len(logs) * solve[0] @ solve[0])  # 1 if the order was balanced
    level = _level(logs, processes, fitted)
    margin = _margin(level, best_of) * inflation
    if len(logs) < MIN_ROUNDS:
        margin = max(margin, _few_rounds_margin(logs, level.centre, fitted))
    alone = processes is not None and len(np.unique(processes)) == 1
    return _ratio(level.centre, margin + (ONE_PROCESS_ALLOWANCE if alone else BIAS_ALLOWANCE))


def unpaired_ratio(
    a_ms: ArrayLike,
    b_ms: ArrayLike,
    a_processes: ArrayLike | None = None,
    b_processes: ArrayLike | None = None,
) -> Ratio:
    """Compare the round times of separate runs, allowing for what changed between the runs."""
    a = _level(np.log(np.asarray(a_ms, float)), a_processes)
    b = _level(np.log(np.asarray(b_ms, float)), b_processes)
    between = _margin(_Level(0.0, RUN_TO_RUN, math.inf))
    return _ratio(b.centre - a.centre, math.hypot(_margin(a), _margin(b), between, between))


def level_margin(times_ms: ArrayLike, processes: ArrayLike | None = None) -> float:
    """The half-width of one variant's own interval, as a logarithm. It may be infinite."""
    return _margin(_level(np.log(np.asarray(times_ms, float)), processes))


def settled(
    times_ms: ArrayLike, positions: ArrayLike | None = None, processes: ArrayLike | None = None
) -> bool:
    """Whether measuring may stop. Times and positions are [round, variant].

    It looks at the width of the intervals and never at their verdicts: stopping at the first
    verdict would sooner or later find one between equal variants.
    """
    times = np.asarray(times_ms, float)
    if len(times) < MIN_ROUNDS:
        return False
    if times.shape[1] == 1:
        return level_margin(times[:, 0], processes) <= TIGHT
    turns = np.zeros_like(times) if positions is None else np.asarray(positions)
    return all(
        paired_ratio(times[:, a], times[:, b], turns[:, a], turns[:, b], processes).half_width
        <= TIGHT
        for b in range(times.shape[1])
        for a in range(b)
    )


def _order_design(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A constant, then the effects of order that the rounds can tell from it and each other."""
    design = np.ones((len(a), 1))
    for effect in ((a == 0) * 1.0 - (b == 0), b - a):  # not going first; each further turn
        wider = np.column_stack([design, effect])
        enough = len(a) >= ROUNDS_PER_EFFECT * design.shape[1]
        if enough and np.linalg.matrix_rank(wider) == wider.shape[1]:
            design = wider
    return design


def _few_rounds_margin(values: np.ndarray, centre: float, fitted: int) -> float:
    """From the spread of all the rounds, with none trimmed.

    On a busy device a turn is either disturbed or not. The middle few of such rounds often agree
    closely by chance, which would pass for precision.
    """
    if len(values) < MIN_ROUNDS_FOR_PAIR:
        return math.inf
    freedom = len(values) - 1 - fitted
    error = math.sqrt(np.mean((values - centre) ** 2) / freedom)
    return float(stdtrit(freedom, (1 + FEW_ROUNDS_CONFIDENCE) / 2)) * error


def _trimmed(values: np.ndarray) -> np.ndarray:
    cut = int(TRIM * len(values))
    return np.sort(values)[cut : len(values) - cut]


def _winsorized(values: np.ndarray) -> np.ndarray:
    """The values with those that trimming would drop pulled in to the last ones kept."""
    middle = _trimmed(values)
    return np.clip(values, middle[0], middle[-1])


def _level(values: np.ndarray, processes: ArrayLike | None, fitted: int = 0) -> _Level:
    """The trimmed mean, with Yuen's standard error."""
    middle = _trimmed(values)
    count, kept, centre = len(values), len(middle), float(middle.mean())
    if count < MIN_ROUNDS_FOR_INTERVAL:
        return _Level(centre, math.inf, 1)
    spread = _winsorized(values)
    spread = spread - spread.mean()
    total = float(spread @ spread)
    freedom = kept - 1 - fitted
    level = _Level(centre, math.sqrt(total / (kept * freedom)), freedom)
    if processes is None or total == 0:
        return level

    # A process can be steady inside and still disagree with the next. Its rounds are then not
    # independent, and the error has to come from the spread between processes.
    _, member, sizes = np.unique(processes, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < count:
        return level
    between = float((np.bincount(member, spread) ** 2 / sizes).sum()) / (len(sizes) - 1)
    within = (total - between * (len(sizes) - 1)) / (count - len(sizes))
    chance = fdtrc(len(sizes) - 1, count - len(sizes), between / within) if within > 0 else 0
    if chance > PROCESS_SIGNIFICANCE:  # not proven, but a hint of it widens too
        return _Level(
            centre, level.error * math.sqrt(max(between * (count - 1) / total, 1)), freedom
        )
    levels = np.array([_trimmed(values[member == one]).mean() for one in range(len(sizes))])
    return _Level(levels.mean(), levels.std(ddof=1) / math.sqrt(len(levels)), len(levels) - 1)


def _margin(level: _Level, best_of: int = 1) -> float:
    return float(stdtrit(level.freedom, 1 - (1 - CONFIDENCE) / 2 / best_of)) * level.error


def _ratio(centre: float, margin: float) -> Ratio:
    return Ratio(math.exp(centre), math.exp(centre - margin), math.exp(centre + margin))
