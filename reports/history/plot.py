"""The geometry of a trend chart. A year has thousands of them, which is too many for matplotlib."""

from dataclasses import dataclass

import numpy as np

from reports.history.changes import amount, mark_text
from reports.history.standing import Standing
from reports.history.thresholds import LATENCY, Metric

# In the SVG's own units, which are finer than pixels so that whole numbers will do.
WIDTH, HEIGHT = 3000, 400
LEAST_SPAN = 1.12  # top over bottom, so that a steady series looks steady
SPARK_NIGHTS = 60


@dataclass(frozen=True)
class Plot:
    metric: str
    line: str  # these three are SVG point lists
    band: str
    control: str
    top: str
    bottom: str
    levels: list[tuple[str, str, str]]  # each change's points, its class and its words
    marks: list[tuple[int, str]]
    gaps: list[tuple[int, str]]  # nights with no right result


def plot(standing: Standing, metric: Metric) -> Plot | None:
    """On a logarithmic scale. None if the series has no such figures."""
    series = standing.series
    values = np.maximum(series[metric.column], metric.floor / 1000)
    if not (values > 0).any():
        return None
    times = series["started"].astype(float)
    x = _across(np.minimum.accumulate(times[::-1])[::-1])  # a date may lie after the next night's
    low = high = control = np.full(len(series), np.nan)
    if metric is LATENCY:
        low, high = series["low_ms"], series["high_ms"]
        pinned = np.where(series["control"] == series.latest.control, series["control_ms"], np.nan)
        if len(shared := np.flatnonzero(pinned * values > 0)[: LATENCY.baseline]):
            control = pinned * np.median(values[shared] / pinned[shared])  # to start together
    # Intervals get room too, but one wild night's must not flatten the rest.
    band = np.clip([low, high], values / LEAST_SPAN, values * LEAST_SPAN)
    bottom, top = _range(np.concatenate([values, control, *band]))

    def points(across: np.ndarray, heights: np.ndarray) -> str:
        return _points(across, heights, bottom, top)

    levels = []
    for change in standing.changes:
        if change.metric == metric.name and not change.relative:
            shift, stretch = change.shown, change.stretch
            arrived = change.reached if shift.kind == "drift" else change.first
            at = [stretch.start, change.first - 1, arrived, max(stretch.stop - 1, arrived)]
            heights = np.array([shift.old, shift.old, shift.new, shift.new])
            look = "better" if change.shift.ratio < 1 else change.state
            levels.append((points(x[at], heights), look, change.sentence()))
    marks: dict[int, list[str]] = {}
    for mark in series.marks:
        marks.setdefault(mark.point, []).append(mark_text(mark))
    return Plot(
        metric.name,
        points(x, values),
        f"{points(x, low)} {points(x[::-1], high[::-1])}".strip(),
        points(x, control),
        amount(metric.name, top),
        amount(metric.name, bottom),
        levels,
        [(int(x[at]), f"{series.started(at):%Y-%m-%d}: {', '.join(marks[at])}") for at in marks],
        [
            (int(x[at]), f"{series.started(at):%Y-%m-%d}: {series['status'][at]}")
            for at in np.flatnonzero(~series["right"]).tolist()
        ],
    )


def sparkline(standing: Standing) -> str:
    values = standing.series[LATENCY.column][-SPARK_NIGHTS:]
    if not (values > 0).any():
        return ""
    return _points(_across(np.arange(len(values), dtype=float)), values, *_range(values))


def _across(times: np.ndarray) -> np.ndarray:
    span = times[-1] - times[0]
    return WIDTH * (times - times[0]) / span if span else np.full(len(times), WIDTH / 2)


def _range(values: np.ndarray) -> tuple[float, float]:
    low, high = values[values > 0].min(), values[values > 0].max()
    margin = max((LEAST_SPAN * low / high) ** 0.5, (high / low) ** 0.08)
    return float(low / margin), float(high * margin)


def _points(x: np.ndarray, values: np.ndarray, bottom: float, top: float) -> str:
    known = values > 0
    y = np.clip(HEIGHT * np.log(top / values[known]) / np.log(top / bottom), 0, HEIGHT)
    pairs = np.column_stack([x[known], y]).round().astype(int)
    if len(pairs) > 2:  # the inside of a flat stretch draws nothing
        moves = np.diff(pairs[:, 1]) != 0
        pairs = pairs[np.concatenate([[True], moves[:-1] | moves[1:], [True]])]
    elif len(pairs) == 1:
        pairs = pairs[[0, 0]]  # a line of no length shows as a dot
    return " ".join(["%d,%d"] * len(pairs)) % tuple(pairs.ravel().tolist())
