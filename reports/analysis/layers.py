"""Per-layer GPU times: which layers moved, whether they add up, and a trace for Perfetto."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reports.analysis import ceilings
from reports.analysis.cases import StoredGroup, labels
from reports.analysis.comparison import Comparison
from reports.analysis.wording import figure
from reports.store import schema
from reports.store.schema import LayerRow, ResultRow

# Timestamps between dispatches cost a few percent. Beyond this, they changed what they measure.
ADD_UP_TOLERANCE = 0.15


@dataclass(frozen=True)
class LayerTime:
    row: LayerRow
    ms: float
    before_ms: float | None  # in the variant compared against

    @property
    def name(self) -> str:
        return layer_name(self.row)

    @property
    def moved_ms(self) -> float:
        return self.ms - (self.before_ms or 0.0)

    def sentence(self) -> str:
        return (
            f"The layer that moved most is {self.name} ({self.row.kernel} kernel): "
            f"from {figure(self.before_ms)} to {figure(self.ms)} ms."
        )


@dataclass
class LayerTimes:
    """One case's layers, beside another's if there is one to compare with."""

    group: StoredGroup
    case: ResultRow
    before: ResultRow | None

    @cached_property
    def layers(self) -> list[LayerTime]:
        """Those that moved most first or, with nothing to compare, the slowest."""
        earlier = _keyed(timed_layers(self.group, self.before)) if self.before else {}
        layers = [
            LayerTime(row, row.gpu_ms or 0.0, earlier[key].gpu_ms if key in earlier else None)
            for key, row in _keyed(timed_layers(self.group, self.case)).items()
        ]
        return sorted(layers, key=lambda layer: -abs(layer.moved_ms))

    @property
    def against_ceilings(self) -> str:
        rows = [layer.row for layer in self.layers]
        return ceilings.sentence(self.group.name(self.case), self.case, rows)

    @property
    def title(self) -> str:
        name = self.group.name(self.case)
        if self.before:
            return f"Layers that moved most from {self.group.name(self.before)} to {name}"
        return f"Slowest layers of {name}"


def behind(group: StoredGroup, comparison: Comparison) -> LayerTime | None:
    """The layer that moved most in the direction of a verdict, if there is one."""
    sign = {"slower": 1, "faster": -1}.get(comparison.verdict, 0)
    layers = LayerTimes(group, comparison.case_b, comparison.case_a).layers
    return next((layer for layer in layers if layer.before_ms and sign * layer.moved_ms > 0), None)


def timed_layers(group: StoredGroup, case: ResultRow) -> list[LayerRow]:
    rows = group.layers[group.layers["case"] == case.case].dropna(subset="gpu_ms")
    return schema.records("layers", rows.sort_values("layer"))


def layer_name(row: LayerRow) -> str:
    return " + ".join(row.nodes) or row.kernel


def registers(row: LayerRow) -> dict[str, str]:
    return dict(entry.rpartition("=")[::2] for entry in row.registers or ())


def billions_a_second(count: int, ms: float | None) -> float | None:
    """GFLOP/s from flops, or GB/s from bytes."""
    return count / ms / 1e6 if ms else None


def discrepancies(group: StoredGroup) -> list[str]:
    """A warning for each case whose layers do not add up to its whole GPU time."""
    totals = group.layers.dropna(subset="gpu_ms").groupby("case")["gpu_ms"].sum()
    return [
        f"The layers of {group.name(case)} do not add up: {figure(totals[case.case])} ms, "
        f"against {figure(case.gpu_ms)} ms for the whole."
        for case in group.cases
        if case.gpu_ms
        and case.case in totals
        and abs(totals[case.case] / case.gpu_ms - 1) > ADD_UP_TOLERANCE
    ]


def trace(groups: list[StoredGroup]) -> str:
    """Chrome's trace event format: a process a group, a track a variant, layers end to end."""
    events: list[dict[str, Any]] = []
    for pid, group in enumerate(groups, 1):
        title = "; ".join([group.title, *labels(group.first)])
        events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": title}})
        for case in group.cases:
            track = {"pid": pid, "tid": len(groups) + 1 + case.case}
            name = group.name(case) + (" (wrong)" if case.status == "wrong" else "")
            events.append({"ph": "M", "name": "thread_name", **track, "args": {"name": name}})
            # Whole nanoseconds, as Perfetto keeps them: slices that overlap by one are dropped.
            start_ns = 0
            for row in timed_layers(group, case):
                length_ns = round((row.gpu_ms or 0.0) * 1e6)
                span = {"ts": start_ns / 1e3, "dur": max(length_ns - 2, 0) / 1e3}
                limit = ceilings.limit(case, row)
                details = {
                    "kernel": row.kernel,
                    "GFLOP/s": billions_a_second(row.flops, row.gpu_ms),
                    "GB/s": billions_a_second(row.bytes_moved, row.gpu_ms),
                    **({"least ms": limit.ms, "limited by": limit.by} if limit else {}),
                    **registers(row),
                }
                events.append(
                    {"ph": "X", "name": layer_name(row), **track, **span, "args": details}
                )
                start_ns += length_ns
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"})


def _keyed(rows: list[LayerRow]) -> dict[tuple[tuple[str, ...], int], LayerRow]:
    """By node names, since variants may differ in their number of layers. Names can repeat."""
    seen: Counter[tuple[str, ...]] = Counter()
    keyed = {}
    for row in rows:
        nodes = tuple(row.nodes)
        seen[nodes] += 1
        keyed[nodes, seen[nodes]] = row
    return keyed
