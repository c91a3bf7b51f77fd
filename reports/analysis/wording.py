"""Figures and findings in words, the same in the terminal, the page and the summary."""

import math

from reports.analysis.statistics import Ratio
from reports.store.schema import ResultRow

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
NEGLIGIBLE_GROWTH = 1.1  # of the largest error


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


def share(value: float | None) -> str:
    """Rounded down, so that only all is 100%."""
    return UNKNOWN if value is None else f"{math.floor(value * 1e4 + 1e-9) / 100:g}%"


def is_discrete(case: ResultRow) -> bool:
    """Its outputs are all classes or masks, which have a share that agrees and no error."""
    return case.max_rel_error is None and case.top1_agreement is not None


def case_error(case: ResultRow) -> str:
    if case.status == "unchecked":
        return NOT_CHECKED
    return f"{share(case.top1_agreement)} agree" if is_discrete(case) else error(case.max_rel_error)


def case_snr(case: ResultRow) -> float | None:
    return None if case.status == "unchecked" else case.snr_db


def accuracy(case: ResultRow, other: ResultRow | None = None) -> str:
    """Such as `has an error of 1.2e-03`, beside the other's."""
    if case.status == "unchecked":
        return "was not checked for accuracy"
    words, theirs = f"has an error of {error(case.max_rel_error)}", other and case_error(other)
    if is_discrete(case):
        words = f"agrees with the reference on {share(case.top1_agreement)} of its outputs"
        theirs = other and share(other.top1_agreement)
    if other and other.status == "unchecked":
        return f"{words} (the other's is {NOT_CHECKED})"
    return f"{words} against {theirs}" if other else words


def over_budget(case: ResultRow) -> str:
    return ", which is over the error budget" if case.status == "imprecise" else ""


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
    lost = round(((a.top1 or 0) - b.top1) * (b.dataset_size or 0)) if b.top1 is not None else 0
    lost = max(lost, 0) if a.dataset == b.dataset else 0
    if cost_db is not None and abs(cost_db) >= NEGLIGIBLE_DB:
        size = f"{abs(cost_db):.{0 if abs(cost_db) >= 3 else 1}f} dB"
        words = f"costs {size}" if cost_db > 0 else f"gains {size}"
    elif cost_db is not None and b.status == "ok" and not lost and _as_accurate(a, b):
        words = "costs no accuracy"
    else:
        words = accuracy(b, a)
    words += over_budget(b)
    if not is_discrete(b) and _agreement(b) < _agreement(a):
        words += f", with {share(b.top1_agreement)} of classes agreeing"
    return words + f", with {lost} fewer of {b.dataset_size} samples right" * bool(lost)


def _as_accurate(a: ResultRow, b: ResultRow) -> bool:
    """One bad value among many, or a changed class, hardly moves a signal-to-noise ratio."""
    small = (b.max_rel_error or 0) <= NEGLIGIBLE_GROWTH * (a.max_rel_error or 0)
    return small and _agreement(b) >= _agreement(a)


def _agreement(case: ResultRow) -> float:
    return 1.0 if case.top1_agreement is None else case.top1_agreement


def driver(case: ResultRow, same_as_highp: bool | None) -> str:
    """What the precision probe found, as far as the model's own mediump outputs bear it out."""
    if case.highp_demoted:
        return "This driver computes highp in half precision already."
    if case.mediump_honoured is None:
        return "Whether this driver honours mediump is unknown."
    if case.mediump_honoured:
        kept = ", and keeps highp in full precision" if case.highp_demoted is False else ""
        return f"This driver honours mediump{kept}."
    if same_as_highp:
        return "This driver ignores mediump: it computes it as highp."
    differ = ", but this model's outputs differ from highp's" * (same_as_highp is False)
    return f"This driver computed a mediump test shader in full precision{differ}."


def _digits(times: Ratio) -> int:
    """Whole percents, unless they would hide the interval or bring one end of it near zero."""
    nearest = min(abs(ratio - 1) for ratio in (times.ratio, times.low, times.high))
    return 1 if times.half_width < 0.01 or nearest < 0.03 else 0
