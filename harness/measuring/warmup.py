"""Running a subject, untimed, until it has stopped getting faster."""

from statistics import median

import numpy as np

from harness.measuring.budget import MAX_SAMPLES, Budget
from harness.measuring.subject import Subject, WarmUp
from harness.support.clock import Clock

STEADY_WITHIN = 0.04  # as AndroidX's benchmark library has it
SLICES = 6  # of the shortest warm-up


def warm_up(subject: Subject, budget: Budget, clock: Clock) -> WarmUp:
    """Compare the latest third of the work with the third before it.

    Only getting faster counts as unsteady. Getting slower is heat or noise, which more warm-up
    would not cure.
    """
    start = clock.now()
    slices: list[float] = []
    while True:
        clock.check()
        timings = subject.sample(MAX_SAMPLES, seconds=budget.min_warmup_s / SLICES)
        slices.append(float(np.median(timings.wall_ms)))
        spent = clock.now() - start
        third = max(len(slices) // 3, 1)
        latest, before = median(slices[-third:]), slices[-2 * third : -third]
        steady = latest >= median(before) * (1 - STEADY_WITHIN) if before else None
        if (steady and spent >= budget.min_warmup_s) or spent >= budget.max_warmup_s:
            return WarmUp(latest, float(np.median(timings.gpu_ms)), steady, spent)
