"""How near a layer comes to the most that its GPU can do."""

from dataclasses import dataclass

from reports.analysis.wording import figure
from reports.store.schema import LayerRow, ResultRow


@dataclass(frozen=True)
class Limit:
    """The least time that a layer could take, and which ceiling sets it."""

    ms: float
    by: str


def limit(case: ResultRow, layer: LayerRow) -> Limit | None:
    if not (case.peak_gflops and case.peak_gb_s and case.dispatch_us):
        return None
    limits = (
        Limit(layer.flops / case.peak_gflops / 1e6, "arithmetic"),
        Limit(layer.bytes_moved / case.peak_gb_s / 1e6, "bandwidth"),
        Limit(case.dispatch_us / 1000, "dispatch"),
    )
    return max(limits, key=lambda one: one.ms)


def sentence(name: str, case: ResultRow, layers: list[LayerRow]) -> str:
    """Empty if the ceilings were not measured."""
    least_ms = sum(found.ms for layer in layers if (found := limit(case, layer)))
    total_ms = sum(layer.gpu_ms or 0.0 for layer in layers)
    if not (least_ms and total_ms):
        return ""
    return (
        f"This GPU's ceilings are {figure(case.peak_gflops)} GFLOP/s in {case.precision}, "
        f"{figure(case.peak_gb_s)} GB/s and {figure(case.dispatch_us)} µs a dispatch. Under them "
        f"the layers of {name} would take {figure(least_ms)} ms, which is "
        f"{least_ms / total_ms:.0%} of their {figure(total_ms)} ms."
    )
