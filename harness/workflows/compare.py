"""From the two names that a user gives to their comparisons."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from backend.errors import InputError
from harness.support.files import name_part
from reports.analysis import layers
from reports.analysis.cases import OWN_CODE, groups
from reports.analysis.comparison import Comparison, compare_runs, compare_variants, is_variant
from reports.store import StoreError, open_run


class Compared(NamedTuple):
    comparison: Comparison
    layer: layers.LayerTime | None  # the one that moved most

    def as_json(self) -> dict[str, Any]:
        return {**self.comparison.as_json(), "layer": self.layer and self.layer.row.nodes}


def compare_named(a: str, b: str, results: Path, run: str | None) -> list[Compared]:
    """`a` and `b` are two variants of `run`, or two runs."""
    a, b = _with_axes(a, b, results, run)
    if is_variant(a) or is_variant(b):
        opened = open_run(results, run)
        group_of = {case.case: group for group in groups(opened) for case in group.cases}
        return [
            Compared(each, layers.behind(group_of[each.case_b.case], each))
            for each in compare_variants(opened, a, b)
        ]
    if run is not None:
        raise InputError(f"--run goes with two variants, and '{a}' and '{b}' name none.")
    return [
        Compared(each, None) for each in compare_runs(open_run(results, a), open_run(results, b))
    ]


def _with_axes(a: str, b: str, results: Path, run: str | None) -> tuple[str, str]:
    """`builtin mine` as `shaders=builtin shaders=mine`, also if typed as for `bench run`."""
    names = [name_part(Path(text).name.removesuffix(".toml")) for text in (a, b)]
    with suppress(StoreError):  # then they may name runs, and otherwise it is raised again
        held = open_run(results, run).results
        for axis in OWN_CODE:
            values = set(held[axis])
            if len(values) > 1 and set(names) <= values:
                return f"{axis}={names[0]}", f"{axis}={names[1]}"
    return a, b
