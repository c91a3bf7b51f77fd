"""Finds steps and slow drift in one series of nightly values.

Outliers go first, by Hampel's filter. Binary segmentation with Student's t test then cuts the
series into levels. Drift shows as one or more steps, which a ramp fits better. All of it works on
logarithms. Large changes that escape this have rules of their own: in the first nights, in a noisy
series, and flapping. benchmarks/detection.py measures how soon it reports, and how often in vain.
"""

import math
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import stdtrit

# A night this many deviations from the median of those around it is an outlier.
OUTLIER = 3.2
# Nights in that median. Seven ignore two outliers in a row. Five, used once a night has been
# measured again, let two such nights count as a change.
WINDOW, CONFIRMED_WINDOW = 7, 5
# The chance that noise passes as a rise, by how many of the latest nights it has lasted. Each is
# tried every night, so they share the false alarms. Most goes to the fourth night, when a step of
# two or three deviations first shows; a real one only grows clearer after that.
RECENT_CHANCES = {1: 5e-4, 2: 5e-4, 3: 5e-4, 4: 3.3e-3, 5: 6e-4, 6: 2e-4, 7: 1e-4, 8: 1e-4}
# A recent rise must last this many nights unless measured again: a mild outlier can lift fewer.
SHORTEST_RISE = 4
# The same chance for older changes. It is lower, since there are far more splits to try.
PAST_CHANCE = 2e-5
# Besides all that follows a split, this many nights are tried, to find what was later undone.
EPISODES = (3, 8, 24)
# The expected noise counts as this many nights: a few that agree by luck prove little.
PRIOR_NIGHTS = 2
# In variances: what a ramp must gain over one step, and may lose for each further step it saves.
RAMP_GAIN, STEP_COST = 3.0, 8.0
SHORTEST_RAMP = 8  # nights
RAMP_GRID = 16  # the nights tried for each end of a ramp
# A step may lie at any cut that fits within this many variances of the best: about 95% of the time.
PLACE_DOUBT = 6.0
NORMAL_MAD = 1.4826
# A ratio this large is a change with no test. A single night, not measured again, needs its square.
LARGE = 1.25
EARLY_NIGHTS = 3  # too few for a t test
# A series flaps once it has jumped up so many times, with at most so many nights between them.
FLAPS, FLAP_GAP = 3, 7


@dataclass(frozen=True)
class Rule:
    least: float  # a smaller change, as a share, is not reported
    noise: float  # to expect between nights, until the series shows its own
    baseline: int  # nights needed before anything can be a change


@dataclass(frozen=True)
class Shift:
    kind: str  # "step", "drift" or "flap"
    before: int  # the last point that is surely at the old level
    first: int  # the likeliest first changed point
    reached: int  # the first point that is surely at the new level
    old: float
    new: float
    low: float  # the 95% interval of new / old
    high: float

    @property
    def ratio(self) -> float:
        return self.new / self.old

    def at(self, points: np.ndarray) -> "Shift":
        """In a longer series, where the values that were searched lie at `points`."""
        before, first, reached = points[[self.before, self.first, self.reached]].tolist()
        return replace(self, before=before, first=first, reached=reached)


def find_shifts(values: np.ndarray, confirmed: np.ndarray, rule: Rule) -> list[Shift]:
    """Oldest first. `confirmed` marks the values that were measured again in the same night."""
    if len(values) < 2 or values.max() < values.min() * (1 + rule.least):
        return []
    logs = np.log(values)
    if early := _early_step(logs, confirmed, rule):
        rest = np.arange(early.first, len(logs))
        shifts = [early, *(s.at(rest) for s in find_shifts(values[rest], confirmed[rest], rule))]
    else:
        shifts = _level_shifts(logs, confirmed, rule)
        level = logs[shifts[-1].first if shifts else 0 : -1]
        if confirmed[-1] and len(level) and logs[-1] - np.median(level) > _large(rule, False):
            shifts.append(_between("step", len(logs) - 1, level, logs[-1:], rule))
    if not (flap := _flap(logs, confirmed, rule)):
        return shifts
    earlier = [s for s in shifts if s.first < flap.first]
    beyond = [s for s in shifts if s.first > flap.first and s.new > flap.new * LARGE]
    return [*earlier, flap, *beyond]


def _large(rule: Rule, trusted: np.ndarray | bool) -> np.ndarray:
    """Outliers are slow, so it is the higher side that must have lasted or been measured again."""
    return np.log(np.maximum(np.where(trusted, LARGE, LARGE**2), 1 + rule.least))


def _between(kind: str, first: int, old: np.ndarray, new: np.ndarray, rule: Rule) -> Shift:
    """The interval is from the expected noise, since these nights are too few to show their own."""
    margin = 1.96 * rule.noise * math.sqrt(1 / len(old) + 1 / len(new))
    was, now = np.median(old), np.median(new)
    figures = np.exp([was, now, now - was - margin, now - was + margin]).tolist()
    return Shift(kind, first - 1, first, first, *figures)


def _early_step(logs: np.ndarray, confirmed: np.ndarray, rule: Rule) -> Shift | None:
    """A large step among the nights that would otherwise be the baseline."""
    for cut in range(1, min(EARLY_NIGHTS, len(logs))):
        old, new = slice(cut), slice(cut, cut + EARLY_NIGHTS)
        for low, high in ((old, new), (new, old)):
            trusted = len(logs[high]) > 1 or bool(confirmed[high].any())
            if logs[high].min() - logs[low].max() > _large(rule, trusted):
                return _between("step", cut, logs[old], logs[new], rule)
    return None


def _flap(logs: np.ndarray, confirmed: np.ndarray, rule: Rule) -> Shift | None:
    """Repeated jumps to a far higher level, until the series stays low for longer than it did."""
    usual = np.sort(logs[-2 * FLAP_GAP :])[1]
    high = logs - usual > _large(rule, confirmed)
    jumps = np.flatnonzero(high[1:] & ~high[:-1]) + 1
    jumps = jumps[np.flatnonzero(np.diff(jumps, prepend=-FLAP_GAP) > FLAP_GAP).max(initial=0) :]
    if len(jumps) < FLAPS or not high[-np.diff(jumps).max() - 1 :].any():
        return None
    since = slice(jumps[0] - 1, None)
    sides = logs[since][~high[since]], logs[since][high[since]]
    return _between("flap", int(jumps[0]), *sides, rule)


def _level_shifts(logs: np.ndarray, confirmed: np.ndarray, rule: Rule) -> list[Shift]:
    if len(logs) <= rule.baseline:
        return []
    noise = _noise(logs, rule)
    # One last night alone can be a change if it was confirmed, or if the series has no noise.
    alone = bool(confirmed[-1]) or (len(logs) > 2 and not np.median(np.abs(np.diff(logs[:-1]))))
    lately = alone or bool(confirmed[-SHORTEST_RISE:].any())
    around = median_filter(logs, CONFIRMED_WINDOW if lately else WINDOW, mode="mirror")
    usual = np.abs(logs - around) <= OUTLIER * noise
    usual[-1] |= alone
    usual[: rule.baseline] |= confirmed[: rule.baseline]
    if len(logs) < CONFIRMED_WINDOW:  # too few to say which are the odd ones
        usual[:-1] = True
    kept = np.flatnonzero(usual)
    if len(kept) <= rule.baseline:
        return []
    # How long a change at each kept night has lasted. The outliers count: they were nights too.
    ages = len(logs) - np.append(0, kept[:-1] + 1)
    return _Levels(logs[kept], ages, rule, alone, lately).shifts(kept)


def standing_rises(shifts: list[Shift], rule: Rule) -> list[Shift]:
    """The rises that keep the series above its baseline, which is the best level that it held."""
    rises: list[Shift] = []
    baseline = shifts[0].old if shifts else 0
    for shift in shifts:
        if shift.new < baseline * (1 + rule.least):
            rises, baseline = [], min(baseline, shift.new)
        elif shift.ratio > 1:
            rises.append(shift)
    return rises


def is_surprise(values: np.ndarray, level_from: int, rule: Rule) -> bool:
    """Whether the last value is far enough from the level before it to be worth measuring again."""
    logs = np.log(values)
    if len(logs) < 2:
        return False
    level = np.median(logs[min(level_from, len(logs) - 2) : -1])
    if logs[-1] - min(level, logs[-2]) > _large(rule, True):  # whatever the noise
        return True
    return abs(logs[-1] - level) > max(math.log1p(rule.least), 2 * _noise(logs[:-1], rule))


def _noise(logs: np.ndarray, rule: Rule) -> float:
    """From the differences between neighbours, which steps and outliers hardly move."""
    steps = np.abs(np.diff(logs))
    seen = NORMAL_MAD * float(np.median(steps)) / math.sqrt(2) if len(steps) else 0.0
    total = len(steps) * seen**2 + PRIOR_NIGHTS * rule.noise**2
    return math.sqrt(total / (len(steps) + PRIOR_NIGHTS))


class _Levels:
    """A series without its outliers, cut at `edges` into stretches of one level each."""

    def __init__(
        self, logs: np.ndarray, ages: np.ndarray, rule: Rule, alone: bool, confirmed: bool
    ) -> None:
        self.centre = float(logs.mean())
        self.logs = logs - self.centre
        self.sums = np.concatenate([[0], np.cumsum(self.logs)])
        self.ages, self.rule = ages, rule
        self.last_split = len(logs) - (1 if alone else 2)
        self.shortest_recent = 1 if confirmed else SHORTEST_RISE
        self.edges = [0, len(logs)]
        while found := [cut for span in pairwise(self.edges) if (cut := self._best_cut(*span))]:
            self.edges = sorted([*self.edges, max(found)[1]])
        self._settle()

    def shifts(self, points: np.ndarray) -> list[Shift]:
        """`points` gives each value's place in the whole series."""
        means = [self._mean(*span) for span in pairwise(self.edges)]
        variance, freedom = self._variance()
        found = []

        def add(kind: str, at: list[int], old: float, new: float, spread: float) -> None:
            margin = float(stdtrit(freedom, 0.975)) * math.sqrt(variance * spread)
            levels = np.exp([self.centre + old, self.centre + new]).tolist()
            interval = np.exp([new - old - margin, new - old + margin]).tolist()
            found.append(Shift(kind, *points[at].tolist(), *levels, *interval))

        for _, same_way in groupby(range(1, len(means)), lambda i: means[i] > means[i - 1]):
            steps = list(same_way)
            if ramp := self._ramp(self.edges[steps[0] - 1 : steps[-1] + 2], variance):
                add("drift", *ramp)
                continue
            for step in steps:
                start, cut, end = self.edges[step - 1 : step + 2]
                spread = 1 / (cut - start) + 1 / (end - cut)
                cuts = np.arange(start + 1, end)
                _, explained = self._changes(start, cuts, end)
                likely = cuts[explained >= explained[cut - start - 1] - PLACE_DOUBT * variance]
                add("step", [likely[0] - 1, cut, likely[-1]], means[step - 1], means[step], spread)
        return found

    def _mean(self, start: int, end: int) -> float:
        return float(self.sums[end] - self.sums[start]) / (end - start)

    def _residual(self, edges: list[int]) -> float:
        values = self.logs[edges[0] : edges[-1]]
        explained = sum(
            (end - start) * self._mean(start, end) ** 2 for start, end in pairwise(edges)
        )
        return max(float(values @ values) - explained, 0)

    def _variance(self) -> tuple[float, int]:
        """Of the noise about the levels, and its degrees of freedom."""
        freedom = len(self.logs) - len(self.edges) + 1 + PRIOR_NIGHTS
        return (self._residual(self.edges) + PRIOR_NIGHTS * self.rule.noise**2) / freedom, freedom

    def _cuts(self, start: int, end: int) -> np.ndarray:
        last = self.last_split if end == len(self.logs) else end - 2
        return np.arange(start + 2 if start else self.rule.baseline, last + 1)

    def _changes(
        self, start: int, cuts: np.ndarray, ends: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The change of level at each cut, and the sum of squares that it explains."""
        before, after = cuts - start, ends - cuts
        change = (self.sums[ends] - self.sums[cuts]) / after
        change -= (self.sums[cuts] - self.sums[start]) / before
        return change, change**2 / (1 / before + 1 / after)

    def _best_cut(self, start: int, end: int) -> tuple[float, int] | None:
        """The strongest significant cut of one stretch, after its t statistic."""
        cuts = self._cuts(start, end)
        if not len(cuts):
            return None
        ends = np.minimum(cuts + np.array([end, *EPISODES])[:, None], end)
        change, explained = self._changes(start, cuts, ends)
        variance, freedom = self._variance()
        left = np.maximum(variance * freedom - explained, PRIOR_NIGHTS * self.rule.noise**2)
        t = np.sqrt(explained * (freedom - 1) / left)
        needed = np.full(t.shape, -stdtrit(freedom - 1, PAST_CHANCE))
        for at in np.flatnonzero(self.ages[cuts] <= max(RECENT_CHANCES)):
            nights = self.ages[cuts[at]]
            if nights >= self.shortest_recent and end == len(self.logs) and change[0, at] > 0:
                needed[0, at] = -stdtrit(freedom - 1, RECENT_CHANCES[nights])
        t[(t < needed) | (np.abs(change) < math.log1p(self.rule.least))] = 0
        return (float(t.max()), int(cuts[t.max(axis=0).argmax()])) if t.any() else None

    def _settle(self) -> None:
        """Early cuts were made without knowing the later ones: move or drop each to suit."""
        index = 1
        while index < len(self.edges) - 1:
            start, end = self.edges[index - 1], self.edges[index + 1]
            cuts = self._cuts(start, end)
            change, explained = self._changes(start, cuts, end)
            explained[np.abs(change) < math.log1p(self.rule.least)] = 0
            variance, freedom = self._variance()
            least_t = stdtrit(freedom, max(RECENT_CHANCES.values()))
            if explained.max(initial=0) < variance * least_t**2:
                del self.edges[index]
            else:
                self.edges[index] = int(cuts[explained.argmax()])
                index += 1

    def _ramp(
        self, edges: list[int], variance: float
    ) -> tuple[list[int], float, float, float] | None:
        """The level, slope and level that fit these stretches, if better than their steps do."""
        start, end = edges[0], edges[-1]
        steps_left = self._residual(edges)
        allowed = steps_left + variance * (STEP_COST * (len(edges) - 3) - RAMP_GAIN)
        if allowed <= 0:
            return None
        firsts = np.unique(np.linspace(start + 1, edges[1], RAMP_GRID).astype(int))
        lasts = np.unique(np.linspace(edges[-2], end - 1, RAMP_GRID).astype(int))
        first, last = (grid.ravel() for grid in np.meshgrid(firsts, lasts))
        gradual = last - first >= SHORTEST_RAMP
        if not gradual.any():
            return None
        first, last = first[gradual, None], last[gradual, None]
        shapes = np.clip((np.arange(start, end) - first + 1) / (last - first + 1), 0, 1)
        heights = shapes.mean(axis=1)
        shapes -= heights[:, None]
        sizes = (shapes**2).sum(axis=1)
        rises = shapes @ self.logs[start:end] / sizes
        best = int((rises**2 * sizes).argmax())
        if self._residual([start, end]) - rises[best] ** 2 * sizes[best] >= allowed:
            return None
        old = self._mean(start, end) - rises[best] * heights[best]
        at = [first[best, 0] - 1, first[best, 0], last[best, 0]]
        return at, old, old + rises[best], 1 / sizes[best]
