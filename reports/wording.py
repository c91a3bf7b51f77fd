"""Figures and findings in words, the same in the terminal, the page and the summary."""

import math

from reports.schema import ResultRow
from reports.statistics import Ratio

UNKNOWN = "unknown"
NOT_CHECKED = "not checked"
STATUS = {
    "ok": "is right",
    "unchecked": "was not checked",
    "imprecise": "is over the error budget",
    "wrong": "gives a wrong answer",
    "failed": "failed to run",
    "unsupported": "cannot run on this device",
}
# A smaller change in signal-to-noise ratio would be printed as 0.0 dB.
NEGLIGIBLE_DB = 0.05


def figure(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def error(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:.1e}" if value else "0"


def case_error(case: ResultRow) -> str:
    return NOT_CHECKED if case.status == "unchecked" else error(case.max_rel_error)


def change(times: Ratio) -> str:
    """The change in time, such as `-14.0% (-15.9 to -12.1%)`."""
    centre, low, high = (
        f"{100 * (ratio - 1):+.1f}" for ratio in (times.ratio, times.low, times.high)
    )
    return f"{centre}% ({low} to {high}%)" if times.bounded else f"{centre}% (too few rounds)"


def speed(times: Ratio, other: str) -> str:
    """What B is against A, called `other`. `14% faster` means that it takes 14% less time."""
    if times.verdict == "same":
        return f"is as fast as {other}: {change(times)} in time"
    if times.verdict == "inconclusive":
        return f"cannot be told apart from {other}: {change(times)} in time"
    ratios = (times.ratio, times.low, times.high)
    if times.ratio < 0.5:
        centre, high, low = (figure(1 / ratio) for ratio in ratios)
        return f"is {centre} times as fast as {other} ({low} to {high})"
    if times.ratio > 2:
        centre, low, high = map(figure, ratios)
        return f"takes {centre} times as long as {other} ({low} to {high})"
    size, *ends = (abs(100 * (ratio - 1)) for ratio in ratios)
    centre, low, high = (f"{value:.{_digits(times)}f}" for value in (size, *sorted(ends)))
    return f"is {centre}% {times.verdict} than {other} ({low} to {high}%)"


def accuracy_cost(cost_db: float | None, a: ResultRow, b: ResultRow) -> str:
    if b.status == "unchecked":
        return f"its accuracy is {NOT_CHECKED}"
    if a.status == "unchecked":
        words = f"has an error of {error(b.max_rel_error)} (the other's is {NOT_CHECKED})"
    elif cost_db is None:
        words = f"has an error of {error(b.max_rel_error)} against {error(a.max_rel_error)}"
    elif abs(cost_db) < NEGLIGIBLE_DB:
        words = "costs no accuracy"
    else:
        size = f"{abs(cost_db):.{0 if abs(cost_db) >= 3 else 1}f} dB"
        words = f"costs {size}" if cost_db > 0 else f"gains {size}"
    return f"{words}, which is over the error budget" if b.status == "imprecise" else words


def driver(case: ResultRow) -> str:
    """What the precision probe found."""
    if case.highp_demoted:
        return "This driver computes highp in half precision already, so mediump can gain little."
    if case.mediump_honoured is None:
        return "Whether this driver honours mediump is unknown."
    if case.mediump_honoured:
        kept = ", and keeps highp in full precision" if case.highp_demoted is False else ""
        return f"This driver honours mediump{kept}."
    return "This driver ignores mediump: it computes it as highp."


def _digits(times: Ratio) -> int:
    """Whole percents, unless they would hide the interval or bring one end of it near zero."""
    nearest = min(abs(ratio - 1) for ratio in (times.ratio, times.low, times.high))
    return 1 if times.half_width < 0.01 or nearest < 0.03 else 0
