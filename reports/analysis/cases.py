"""A run's cases in the groups that were measured together, with names for people."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from reports.analysis.timestamps import believable
from reports.store import Run, schema
from reports.store.schema import AXES, BUILTIN, ResultRow

RIGHT = ("ok", "unchecked", "imprecise")
NOT_RUN = ("failed", "unsupported")

OWN_CODE = ("shaders", "runtime")  # the axes whose values a user names


@dataclass
class StoredGroup:
    """The variants of one model, with one shape, on one device."""

    title: str
    cases: list[ResultRow]
    samples: pd.DataFrame  # only those that count: no redone or sustained round's
    all_samples: pd.DataFrame
    rounds: pd.DataFrame
    layers: pd.DataFrame

    @property
    def first(self) -> ResultRow:
        """Any case, for what they all share."""
        return self.cases[0]

    @cached_property
    def varied(self) -> tuple[str, ...]:
        """The axes on which the cases differ."""
        return tuple(
            axis for axis in AXES if len({value_on(axis, c) for c in self.cases} - {"n/a"}) > 1
        )

    def name(self, case: ResultRow) -> str:
        """Just enough to tell the case from the others in the group."""
        return variant_name(case, ("precision", *self.varied))

    def turns(self, case: ResultRow) -> pd.DataFrame:
        """By round: the case's median `wall_ms`, its `position` and the `process`."""
        return self._turns.get(case.case, self.samples.iloc[:0].set_index("round"))

    @cached_property
    def _turns(self) -> dict[int, pd.DataFrame]:
        medians = self.samples.groupby(["case", "round"])[
            ["wall_ms", "position", "process"]
        ].median()
        return {case: medians.loc[case] for case in medians.index.unique("case")}


def groups(run: Run) -> list[StoredGroup]:
    run = believable(run)  # an earlier release stored any GPU time
    members: dict[tuple[int, str, str, str], list[ResultRow]] = {}
    for case in schema.records("results", run.results):
        members.setdefault((case.group, case.model, case.shape, case.device), []).append(case)
    all_samples, all_rounds, all_layers = (
        schema.to_pandas(table, schema.to_arrow(table, getattr(run, table)))
        for table in ("samples", "rounds", "layers")
    )
    found = []
    for (number, model, shape, device), cases in members.items():
        ids = [case.case for case in cases]
        rounds = all_rounds[all_rounds["group"] == number].sort_values("round")
        samples = all_samples[all_samples["case"].isin(ids)]
        redone = samples["round"].isin(rounds["round"][rounds["redone"]])
        sustained = samples["round"].isin(rounds["round"][rounds["sustained"]])
        swept = any(key[1] == model and key[2] != shape for key in members)
        found.append(
            StoredGroup(
                title=f"{model} [{shape}] on {device}" if swept else f"{model} on {device}",
                cases=cases,
                samples=samples[~redone & ~sustained],
                all_samples=samples,
                rounds=rounds,
                layers=all_layers[all_layers["case"].isin(ids)],
            )
        )
    return found


def variant_name(case: ResultRow, axes: tuple[str, ...] = AXES) -> str:
    """Such as `mediump texture workgroup=32`. `bench compare` takes these names."""
    words = [
        value if axis in ("precision", "storage", "tiling") else f"{axis}={value}"
        for axis in AXES
        if (axis in axes or axis in OWN_CODE)
        and (value := value_on(axis, case)) not in ("n/a", BUILTIN)
    ]
    return " ".join(words + ["mixed"] * bool(case.precise) + ["emulated"] * case.emulated)


def value_on(axis: str, case: ResultRow) -> str:
    return str(getattr(case, axis) or "n/a")


def is_right(case: ResultRow) -> bool:
    """Whether it ran and was not found wrong, so that its time counts."""
    return case.status in RIGHT


def labels(case: ResultRow) -> list[str]:
    """What must be said wherever the case's figures appear."""
    said = []
    if case.rehearsal:
        said.append(f"rehearsal of {case.profile} on the host, not a phone")
    elif case.host:
        said.append("host GPU, not a phone")
    if case.gpu_mismatch and not case.rehearsal:
        said.append(f"not the GPU of the {case.profile} profile")
    if case.synthetic:
        said.append("synthetic weights")
    if case.converted_from and case.runtime == BUILTIN:
        said.append(f"run on vkbench's backend, not {case.converted_from}'s")
    if case.quick:
        said.append("quick run")
    return said
