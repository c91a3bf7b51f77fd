"""Task accuracy on a dataset: its intervals, and what it shows in words."""

import math
from statistics import NormalDist

from reports.analysis.cases import StoredGroup
from reports.store.schema import ResultRow

Z = NormalDist().inv_cdf(0.975)
MOST_SAID = 4  # variants in words; the table has them all


def share_interval(hits: int, size: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays honest near 0 and 100%."""
    centre = (hits + Z**2 / 2) / (size + Z**2)
    margin = Z / (size + Z**2) * math.sqrt(hits * (size - hits) / size + Z**2 / 4)
    return centre - margin if hits else 0.0, centre + margin if hits < size else 1.0


def beyond_chance(lost: int, gained: int) -> bool:
    """McNemar's exact test. The variants saw the same samples, so only their flips can tell."""
    from scipy.special import bdtr

    return bool(2 * bdtr(min(lost, gained), lost + gained, 0.5) < 0.05)


def scored(group: StoredGroup) -> list[ResultRow]:
    return [case for case in group.cases if case.top1 is not None]


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"


def with_interval(case: ResultRow, top: str) -> str:
    share, low, high = (getattr(case, top + end) for end in ("", "_low", "_high"))
    return "" if share is None else f"{percent(share)} ({100 * low:.1f} to {100 * high:.1f})"


def flips(case: ResultRow) -> str:
    if not case.flips:
        return "none flipped"
    lost, gained = case.flips_lost or 0, case.flips_gained or 0
    verdict = ", beyond chance" if beyond_chance(lost, gained) else ""
    return f"{case.flips} flipped: {lost} lost, {gained} gained{verdict}"


def notes(group: StoredGroup) -> list[str]:
    """The reference's accuracy, then each variant's. With many, those that flipped most."""
    cases = scored(group)
    if not cases:
        return []
    first = cases[0]
    top5 = f" and top-5 {percent(first.reference_top5)}" if first.top5 is not None else ""
    said = [
        f"On {first.dataset_size} samples of {first.dataset}, the reference's top-1 is "
        f"{percent(first.reference_top1)}{top5}."
    ]
    named = sorted(cases, key=lambda case: -(case.flips or 0))[:MOST_SAID]
    for case in sorted(named, key=lambda case: case.case):
        top5 = f", top-5 {with_interval(case, 'top5')}" if case.top5 is not None else ""
        said.append(
            f"{group.name(case)}: top-1 {with_interval(case, 'top1')}{top5}; {flips(case)}."
        )
    if len(cases) > MOST_SAID:
        said.append(f"None of the other {len(cases) - MOST_SAID} variants flipped more.")
    return said
