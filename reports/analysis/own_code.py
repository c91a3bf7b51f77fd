"""What a run found about a user's own shaders and runtimes."""

from reports.analysis import layers
from reports.analysis.cases import StoredGroup, is_right
from reports.analysis.comparison import Comparison, compare_cases
from reports.analysis.selection import alike
from reports.store.schema import BUILTIN

MOST_SAID = 3  # comparisons in words, after the one that leads


def comparisons(group: StoredGroup) -> list[Comparison]:
    """Each case against the same variant with the shaders, or the runtime, listed first.

    A wrong answer leads, then the profile's own precision: never the luckiest pair.
    """
    ours = [case for case in group.cases if case.runtime == BUILTIN]
    pairs = [
        (a, b)
        for a in ours
        for b in ours
        if a.shaders == ours[0].shaders != b.shaders and alike(a, b, {"shaders"})
    ]
    # One case stands for each runtime.
    ranked = sorted(group.cases, key=lambda case: (not is_right(case), not case.profile_choice))
    first, *others = (
        next(case for case in ranked if case.runtime == runtime)
        for runtime in dict.fromkeys(case.runtime for case in group.cases)
    )
    pairs += [(first, other) for other in others]
    return sorted(
        (compare_cases(group, a, b) for a, b in pairs),
        key=lambda c: (c.verdict != "wrong", c.times is None, not c.case_a.profile_choice),
    )


def notes(group: StoredGroup, found: list[Comparison]) -> list[str]:
    """What follows the sentence of the first comparison."""
    said = []
    if found and (layer := layers.behind(group, found[0])):
        said.append(layer.sentence())
    further = [c for c in found[1:] if c.times or c.verdict == "wrong"]
    said += [comparison.sentence() for comparison in further[:MOST_SAID]]
    said += dict.fromkeys(
        f"For this model, {c.case_b.shaders} compiles to the same code as {c.case_a.shaders}."
        for c in found
        if all(_same_code(other) for other in found if other.case_b.shaders == c.case_b.shaders)
    )
    said += [
        f"The time of {case.runtime} (binary {case.runtime_hash[:12]}) covers {case.time_covers}."
        for case in group.cases
        if case.time_covers and case.median_ms is not None
    ]
    return said


def _same_code(comparison: Comparison) -> bool:
    return bool(comparison.case_a.shader_hash) and (
        comparison.case_a.shader_hash == comparison.case_b.shader_hash
    )
