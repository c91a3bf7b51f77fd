"""The tables of a report as plain text cells, for the page and the Markdown summary alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from backend.user_files import MIB
from reports.analysis import ceilings, task, wording
from reports.analysis.cases import NOT_RUN, StoredGroup, variant_name
from reports.analysis.comparison import Comparison
from reports.analysis.findings import Findings
from reports.analysis.layers import LayerTimes, billions_a_second, registers
from reports.analysis.wording import UNKNOWN, figure
from reports.store.schema import AXES, BUILTIN


@dataclass(frozen=True)
class TextTable:
    headings: list[str]
    rows: list[list[str]]
    numeric: Sequence[int]  # the columns that are aligned right


def variants(found: Findings) -> TextTable:
    group = found.group
    headings = ["Variant", "Status", "Median ms", "p90 ms", "GPU ms", "Max error", "SNR dB"]
    against = {c.case_b.case: c for c in found.against_baseline}
    if against:
        headings += [f"Time against {group.name(found.timed[0])}", "Verdict"]
    rows = []
    for case in group.cases:
        row = [group.name(case) + (" (profile's choice)" if case.profile_choice else "")]
        row.append(case.status + (", throttled" if case.throttled else ""))
        if case.status not in NOT_RUN:
            row += map(figure, (case.median_ms, case.p90_ms, case.gpu_ms))
            row += [wording.case_error(case), figure(wording.case_snr(case))]
            if against:
                row += _against(against.get(case.case))
        rows.append(row + [""] * (len(headings) - len(row)))
    return TextTable(headings, rows, numeric=range(2, 8))


def task_accuracy(group: StoredGroup) -> TextTable:
    cases = task.scored(group)
    rows = [
        ["onnxruntime on the CPU", *map(task.percent, (c.reference_top1, c.reference_top5)), ""]
        for c in cases[:1]
    ]
    for case in cases:
        shares = [task.with_interval(case, top) for top in ("top1", "top5")]
        rows.append([group.name(case), *shares, task.flips(case)])
    return TextTable(["Variant", "Top-1", "Top-5", "Against the reference"], rows, numeric=(1, 2))


def details(group: StoredGroup) -> TextTable:
    headings = ["Variant", "Cosine", "Top-1 agreement", "Non-finite", "Load ms", "Pipelines ms"]
    headings += ["First inference ms", "Memory MiB", "Shaders", "Tuning"]
    rows = [
        [
            group.name(case),
            _shown(case.cosine, ".6f"),
            wording.share(case.top1_agreement),
            _shown(case.non_finite, "d"),
            *map(figure, (case.load_ms, case.pipeline_ms, case.first_ms)),
            figure(None if case.memory_bytes is None else case.memory_bytes / MIB),
            case.shader_hash[:12],
            case.tuning or "none",
        ]
        for case in group.cases
        if case.status not in NOT_RUN
    ]
    return TextTable(headings, rows, numeric=range(1, 8))


def layers(profile: LayerTimes) -> TextTable:
    name = profile.group.name
    compared = [f"{name(profile.before)} ms", "Change ms"] if profile.before else []
    headings = ["Layer", "Kernel", f"{name(profile.case)} ms", *compared, "GFLOP/s", "GB/s"]
    rows = [
        [
            layer.name,
            layer.row.kernel,
            figure(layer.ms),
            *([figure(layer.before_ms), f"{layer.moved_ms:+.3f}"] if compared else []),
            figure(billions_a_second(layer.row.flops, layer.ms)),
            figure(billions_a_second(layer.row.bytes_moved, layer.ms)),
        ]
        for layer in profile.layers
    ]
    limits = [ceilings.limit(profile.case, layer.row) for layer in profile.layers]
    counted = list(dict.fromkeys(name for layer in profile.layers for name in registers(layer.row)))
    headings += ["Share of limit", "Limited by"] * any(limits) + counted
    for row, layer, limit in zip(rows, profile.layers, limits, strict=True):
        if limit:
            row += [f"{limit.ms / layer.ms:.0%}" if layer.ms else UNKNOWN, limit.by]
        row += [registers(layer.row).get(name, UNKNOWN) for name in counted]
    return TextTable(headings, rows, numeric=range(2, len(headings)))


def provenance(group: StoredGroup) -> dict[str, str]:
    case = group.first
    counted = group.rounds[~group.rounds["redone"]]
    stopped = next((case.stopped for case in group.cases if case.stopped), "")
    facts = {
        "Device": " ".join(dict.fromkeys(filter(None, (case.device, case.device_model)))),
        "GPU": case.gpu,
        "Driver": case.driver,
        "OS build": case.os_build,
        "Profile": case.profile,
        "Every variant": _shared(group) or "n/a",
        "Input": " ".join(filter(None, (case.shape, case.input, case.input_hash[:12]))),
        "Model hash": case.model_hash[:12],
        "Rounds": str(len(counted)),
        "Runner processes": str(counted["process"].nunique()),
        "Stopped": stopped,
    }
    return {name: value or UNKNOWN for name, value in facts.items()}


def _shared(group: StoredGroup) -> str:
    """What the variants on our own backend have in common."""
    unvaried = tuple(axis for axis in AXES if axis not in group.varied)
    names = [variant_name(c, unvaried).split() for c in group.cases if c.runtime == BUILTIN]
    return " ".join(word for name in names[:1] for word in name if all(word in n for n in names))


def _against(comparison: Comparison | None) -> list[str]:
    if comparison is None:
        return ["", "baseline"]
    if comparison.emulated and comparison.verdict != "wrong":
        return ["", "emulated"]
    if comparison.times is None:
        return ["", comparison.verdict]
    return [wording.change(comparison.times), comparison.verdict]


def _shown(value: float | None, style: str) -> str:
    return UNKNOWN if value is None else format(value, style)
