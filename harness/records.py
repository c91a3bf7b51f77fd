"""From a run in progress to the four tables that are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from backend.errors import UnsupportedError
from harness.cases import Case, Group
from harness.measuring.subject import Round, Turn
from harness.options import Options
from harness.variants import axis_values
from harness.version import own_version
from harness.workloads import arrays_hash
from reports import schema
from reports.store import Run

UNFINISHED = "The run was interrupted before this variant was finished."


def to_run(groups: Sequence[Group], run_id: str, started: datetime, options: Options) -> Run:
    """Cases are numbered in the order of the groups."""
    results: list[schema.ResultRow] = []
    rounds: list[schema.RoundRow] = []
    layers: list[schema.LayerRow] = []
    samples: list[dict[str, np.ndarray]] = []
    of_run = {
        "run": run_id,
        "started": started,
        "version": own_version(),
        "quick": options.quick,
        "input": options.input.name if options.input else "seeded",
    }
    for group_number, group in enumerate(groups):
        shared = {**of_run, **_provenance(group), "group": group_number}
        rounds += _round_rows(group_number, group)
        for case in group.cases:
            number = len(results)
            results.append(schema.ResultRow(case=number, **shared, **_result(group, case)))
            samples += _sample_columns(number, group, case)
            layers += _layer_rows(number, case)
    return Run(
        run_id,
        schema.frame("results", results),
        _sample_frame(samples),
        schema.frame("rounds", rounds),
        schema.frame("layers", layers),
    )


def _provenance(group: Group) -> dict[str, Any]:
    setup, workload = group.setup, group.workload
    device, gpu = setup.device, setup.gpu
    return {
        "model": workload.name,
        "shape": workload.shape,
        "synthetic": workload.synthetic,
        "model_hash": workload.model.sha256,
        "input_hash": arrays_hash(workload.inputs),
        "device": device.name,
        "serial": device.serial,
        "device_model": device.model,
        "os_build": device.os_build,
        "host": device.is_host,
        "gpu": gpu.name,
        "driver": gpu.driver,
        "profile": setup.profile.name,
        "rehearsal": setup.rehearsal,
        "gpu_mismatch": not setup.profile.matches_gpu(gpu.vendor_id, gpu.name),
        "mediump_honoured": setup.mediump_honoured,
        "highp_demoted": setup.highp_demoted,
    }


def _result(group: Group, case: Case) -> dict[str, Any]:
    row: dict[str, Any] = {
        **axis_values(case.variant),
        "emulated": case.variant.emulated,
        "profile_choice": case.variant.precision == group.setup.profile.precision,
        "shader_hash": case.shader_hash,
        **(asdict(case.startup) if case.startup else {}),
    }
    if case.check and case.check.worst:
        for name in ("status", "max_rel_error", "snr_db", "cosine", "top1_agreement", "non_finite"):
            row[name] = getattr(case.check.worst, name)
        row["reason"] = case.check.reason

    measurement = group.measurement
    if case.subject is None or case.subject not in measurement.finished:
        error = case.error if case.subject is None else measurement.errors.get(case.subject)
        reason = str(error or UNFINISHED)
        if row.get("status") == "wrong":
            reason += f" Its output had been wrong already: {row['reason']}"
        status = "unsupported" if isinstance(error, UnsupportedError) else "failed"
        return {**row, "status": status, "reason": reason}

    counted = [(taken, turn) for _, taken, _, turn in _turns(group, case) if not taken.redone]
    warmups = measurement.warmups[case.subject]
    wall_ms = np.concatenate([turn.wall_ms for _, turn in counted])
    return {
        **row,
        "median_ms": float(np.median(wall_ms)),
        "p90_ms": float(np.percentile(wall_ms, 90)),
        "gpu_ms": float(np.median(np.concatenate([turn.gpu_ms for _, turn in counted]))),
        "throttled": any(taken.conditions.throttled for taken, _ in counted),
        "steady": min((warm.steady for warm in warmups if warm.steady is not None), default=None),
        "warmup_ms": warmups[0].spent_s * 1000,
        "rounds": sum(not taken.sustained for taken, _ in counted),
        "stopped": measurement.finished[case.subject],
    }


def _turns(group: Group, case: Case) -> Iterator[tuple[int, Round, int, Turn]]:
    for number, taken in enumerate(group.measurement.rounds):
        for position, turn in enumerate(taken.turns):
            if turn.subject == case.subject:
                yield number, taken, position, turn


def _sample_columns(number: int, group: Group, case: Case) -> Iterator[dict[str, np.ndarray]]:
    """Columns and not SampleRows, since a fast GPU gives hundreds of thousands of samples."""
    for round_number, taken, position, turn in _turns(group, case):
        same = {
            "case": number,
            "process": taken.process,
            "round": round_number,
            "position": position,
            "chain": turn.chain,
        }
        columns = {name: np.full(len(turn.wall_ms), value) for name, value in same.items()}
        yield {**columns, "wall_ms": turn.wall_ms, "gpu_ms": turn.gpu_ms}


def _sample_frame(turns: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    if not turns:
        return schema.frame("samples")
    rows = pd.DataFrame({name: np.concatenate([turn[name] for turn in turns]) for name in turns[0]})
    return schema.to_pandas("samples", schema.to_arrow("samples", rows))


def _round_rows(group_number: int, group: Group) -> Iterator[schema.RoundRow]:
    for number, taken in enumerate(group.measurement.rounds):
        yield schema.RoundRow(
            group=group_number,
            round=number,
            process=taken.process,
            elapsed_s=taken.elapsed_s,
            duration_s=taken.duration_s,
            waited_s=taken.waited_s,
            wait_reason=taken.wait_reason,
            redone=taken.redone,
            sustained=taken.sustained,
            **asdict(taken.conditions),
        )


def _layer_rows(number: int, case: Case) -> Iterator[schema.LayerRow]:
    if case.layer_ms is None:
        return
    for index, layer in enumerate(case.layers):
        yield schema.LayerRow(
            case=number,
            layer=index,
            nodes=list(layer.nodes),
            kernel=layer.kernel,
            gpu_ms=float(case.layer_ms[index]),
            flops=layer.flops,
            bytes_moved=layer.bytes_moved,
        )
