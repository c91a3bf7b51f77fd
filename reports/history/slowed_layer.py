"""Names the layer behind a slowdown, from the layer times of the nights on either side of it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from reports import wording
from reports.history.changes import Change
from reports.store import StoreError, load_table

# Layer times are rough. One is named only if it holds this much of all the time gained, and slowed
# by this much more than the rest did.
SHARE_OF_GAIN, BEYOND_THE_REST = 0.3, 1.15


def name_slowed_layers(root: Path, changes: Sequence[Change]) -> None:
    @lru_cache(8)
    def layers(run: str) -> pd.DataFrame | None:
        try:
            return load_table(root, str(root / "runs" / run), "layers")
        except StoreError:
            return None

    def times(change: Change, point: int) -> dict[str, float]:
        rows = layers(change.series["run"][point])
        if rows is None:
            return {}
        rows = rows[rows["case"] == change.series["case"][point]].dropna(subset="gpu_ms")
        named = zip(rows["nodes"], rows["kernel"], rows["gpu_ms"], strict=True)
        return {f"{' + '.join(nodes)} ({kernel})".strip(): ms for nodes, kernel, ms in named}

    for change in sorted(changes, key=lambda change: change.series.started(change.first)):
        if change.metric == "latency" and change.cause != "phone":
            change.layer = _slowed(times(change, change.before), times(change, change.reached))


def _slowed(old: dict[str, float], new: dict[str, float]) -> str:
    gains = {name: new[name] - old[name] for name in old if name in new}
    if not gains:
        return ""
    worst = max(gains, key=gains.__getitem__)
    old_rest, new_rest = (sum(side[name] for name in gains) - side[worst] for side in (old, new))
    stands_out = new[worst] * old_rest >= BEYOND_THE_REST * old[worst] * new_rest
    if stands_out and gains[worst] >= SHARE_OF_GAIN * sum(gains.values()) > 0:
        return f"{worst}, from {wording.figure(old[worst])} to {wording.figure(new[worst])} ms"
    return ""
