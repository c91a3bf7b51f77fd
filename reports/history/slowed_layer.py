"""Names the layers behind a slowdown, from the layer times of the nights on either side of it."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from reports.analysis import wording
from reports.history.changes import MetricChange
from reports.store import StoreError, load_table

# Layer times are rough. One is named only if it holds this much of all the time gained, and slowed
# by this much more than the rest did.
SHARE_OF_GAIN, BEYOND_THE_REST = 0.3, 1.15
MOST_NAMED = 5


def name_slowed_layers(root: Path, changes: Sequence[MetricChange]) -> None:
    @lru_cache(8)
    def layers(run: str) -> pd.DataFrame | None:
        try:
            return load_table(root, str(root / "runs" / run), "layers")
        except StoreError:
            return None

    def times(change: MetricChange, point: int) -> pd.DataFrame | None:
        rows = layers(change.series["run"][point])
        if rows is None:
            return None
        rows = rows[rows["case"] == change.series["case"][point]].dropna(subset="gpu_ms")
        named = zip(rows["nodes"], rows["kernel"], strict=True)
        return rows.assign(
            name=[f"{' + '.join(nodes)} ({kernel})".strip() for nodes, kernel in named]
        )

    for change in sorted(changes, key=lambda change: change.series.started(change.first)):
        if change.metric != "latency" or change.cause == "phone":
            continue
        old, new = times(change, change.before), times(change, change.reached)
        if old is None or new is None or old.empty or new.empty:
            continue
        added = _added(old, new) if change.suspected(["model_hash"]) else new[:0]
        change.new_layers = _listed(added)
        change.layer = _slowed(_ms(old), _ms(new.drop(added.index)), added["gpu_ms"].sum())


def _ms(layers: pd.DataFrame) -> dict[str, float]:
    return dict(zip(layers["name"], layers["gpu_ms"], strict=True))


def _listed(layers: pd.DataFrame) -> str:
    names = ", ".join(layers.nlargest(MOST_NAMED, "gpu_ms")["name"])
    more = f" and {len(layers) - MOST_NAMED} more" if len(layers) > MOST_NAMED else ""
    return names and f"{names}{more}, with {wording.figure(layers['gpu_ms'].sum())} ms in all"


def _added(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Exporters renumber nodes, so a layer is known by its work, and first of all by its name."""
    left = Counter(zip(old["kernel"], old["flops"], strict=True))
    added = []
    for row in new.iloc[(~new["name"].isin(old["name"])).argsort(kind="stable")].itertuples():
        left[row.kernel, row.flops] -= 1
        if left[row.kernel, row.flops] < 0:
            added.append(row.Index)
    return new.loc[added]


def _slowed(old: dict[str, float], new: dict[str, float], added_ms: float) -> str:
    gains = {name: new[name] - old[name] for name in old if name in new}
    if not gains:
        return ""
    worst = max(gains, key=gains.__getitem__)
    old_rest, new_rest = (sum(side[name] for name in gains) - side[worst] for side in (old, new))
    stands_out = new[worst] * old_rest >= BEYOND_THE_REST * old[worst] * new_rest
    if stands_out and gains[worst] >= SHARE_OF_GAIN * (sum(gains.values()) + added_ms) > 0:
        return f"{worst}, from {wording.figure(old[worst])} to {wording.figure(new[worst])} ms"
    return ""
