"""The conditions of a group's rounds, in words."""

import pandas as pd

from reports.analysis.cases import StoredGroup
from reports.analysis.wording import UNKNOWN, figure
from reports.store.schema import ResultRow

TEMPERATURES = {"skin_c": "skin", "gpu_c": "GPU", "cpu_c": "CPU", "battery_c": "battery"}
CLOCKS = {"gpu_mhz": "GPU", "cpu_mhz": "CPU"}
# The start and the end of a sustained run are each this share of its rounds.
SUSTAINED_ENDS = 0.2
# When slow rounds take this much longer than quick ones, no one median describes the device.
UNSTEADY = 1.25


def events(group: StoredGroup) -> list[str]:
    """Waits, redos, and the sustained runs after the first, which is a report's answer."""
    rounds, said = group.rounds, []
    waits = rounds[rounds["waited_s"] > 0]
    if len(waits):
        reasons = "; ".join(reason for reason in waits["wait_reason"].unique()[:3] if reason)
        why = f" ({reasons})" if reasons else ""
        said.append(f"Waited {figure(waits['waited_s'].sum())} s for the device{why}.")
    if redone := int(rounds["redone"].sum()):
        said.append(f"{redone} round{' was' if redone == 1 else 's were'} discarded and redone.")
    return said + sustained(group)[1:]


def drift(group: StoredGroup, case: ResultRow) -> list[str]:
    """A warning if the case's time moved much from round to round."""
    quick, slow = group.turns(case)["wall_ms"].quantile([0.1, 0.9])
    if not slow > UNSTEADY * quick:
        return []
    return [
        f"The device was unsteady: {group.name(case)} took {figure(quick)} to {figure(slow)} ms "
        "from round to round. The intervals allow for that; the medians do not."
    ]


def sustained(group: StoredGroup) -> list[str]:
    """How each case's time moved over its sustained run."""
    said = []
    for case in group.cases if group.rounds["sustained"].any() else ():
        rounds = timeline(group, case.case, sustained=True)
        if len(rounds) > 1 and case.status != "wrong":
            ends = max(1, int(SUSTAINED_ENDS * len(rounds)))
            start, end = (part["wall_ms"].median() for part in (rounds[:ends], rounds[-ends:]))
            seconds = (rounds["elapsed_s"] + rounds["duration_s"].fillna(0)).max()
            seconds -= rounds["elapsed_s"].min()
            said.append(
                f"Sustained for {figure(seconds)} s, {group.name(case)} went from "
                f"{figure(start)} to {figure(end)} ms ({end / start - 1:+.0%})."
            )
    return said


def timeline(group: StoredGroup, case: int, sustained: bool) -> pd.DataFrame:
    """The rounds in which a case ran, redone ones too, with its median `wall_ms` in each."""
    rounds = group.rounds[group.rounds["sustained"] == sustained]
    if rounds.empty:
        return rounds.assign(wall_ms=0.0)
    samples = group.all_samples[group.all_samples["case"] == case]
    return rounds.join(samples.groupby("round")["wall_ms"].median(), on="round", how="inner")


def readings(group: StoredGroup) -> dict[str, str]:
    """The range of each reading over the rounds."""
    rounds = group.rounds
    return {
        **{f"Temperature, {name}": _range(rounds[c], " °C", 1) for c, name in TEMPERATURES.items()},
        "Throttled": _flag(rounds["throttled"], "yes", "no"),
        "Thermal status": _range(rounds["thermal_status"], ""),
        "Battery": _range(rounds["battery_percent"], "%"),
        "Charging": _flag(rounds["charging"], "yes", "no"),
        "Screen": _flag(rounds["screen_on"], "on", "off"),
        **{f"Clock, {name}": _range(rounds[column], " MHz") for column, name in CLOCKS.items()},
    }


def _range(values: pd.Series, unit: str, digits: int = 0) -> str:
    known = values.dropna()
    if known.empty:
        return UNKNOWN
    ends = dict.fromkeys(f"{end:.{digits}f}" for end in (known.min(), known.max()))
    return " to ".join(ends) + unit


def _flag(values: pd.Series, yes: str, no: str) -> str:
    known = values.dropna()
    if known.empty:
        return UNKNOWN
    if known.nunique() == 1:
        return yes if known.iloc[0] else no
    return f"{yes} in {known.sum()} of {len(known)} rounds"
