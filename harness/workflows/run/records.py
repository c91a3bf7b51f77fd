"""From a run in progress to the four tables that are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pandas as pd

from backend.errors import UnsupportedError
from harness.measuring.subject import Round, Turn
from harness.request.options import Options
from harness.session.output_check import Columns
from harness.session.session import Session
from harness.subjects.cases import Case, CaseGroup
from harness.support.version import own_version
from reports.analysis.timestamps import believable
from reports.store import Run, schema

UNFINISHED = "The run was interrupted before this variant was finished."


def to_run(groups: Sequence[CaseGroup], run_id: str, started: datetime, options: Options) -> Run:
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
    }
    for group_number, group in enumerate(groups):
        shared = {
            **of_run,
            **_device_columns(group.session),
            **group.columns,
            "group": group_number,
        }
        rounds += _round_rows(group_number, group)
        for case in group.cases:
            number = len(results)
            results.append(schema.ResultRow(case=number, **shared | _result(group, case)))
            samples += _sample_columns(number, group, case)
            layers += _layer_rows(number, case)
    run = Run(
        run_id,
        schema.frame("results", results),
        _sample_frame(samples),
        schema.frame("rounds", rounds),
        schema.frame("layers", layers),
    )
    return believable(run)


def _device_columns(session: Session) -> Columns:
    gpu = session.gpu
    return {
        **session.device.columns(),
        **session.facts(),
        "rehearsal": session.rehearsal,
        "gpu_mismatch": not session.profile.matches_gpu(gpu.vendor_id, gpu.name),
        "mediump_honoured": session.in_half.get("mediump"),
        "highp_demoted": session.in_half.get("highp"),
    }


def _result(group: CaseGroup, case: Case) -> Columns:
    row = {**case.columns, "status": "unchecked"}
    if case.subject and case.subject.check:
        row |= case.subject.check.columns()
    learned = case.subject.columns() if case.subject else {}
    if case.index in group.measurement.finished:
        return row | _times(group, case) | learned
    error = case.error if case.index is None else group.measurement.errors.get(case.index)
    reason = str(error or UNFINISHED)
    if row["status"] == "wrong":
        reason += f" Its output had been wrong already: {row['reason']}"
    status = "unsupported" if isinstance(error, UnsupportedError) else "failed"
    return row | learned | {"status": status, "reason": reason}


def _times(group: CaseGroup, case: Case) -> Columns:
    measurement = group.measurement
    assert case.index is not None
    counted = [(taken, turn) for _, taken, _, turn in _turns(group, case) if not taken.redone]
    warmups = measurement.warmups[case.index]
    wall_ms = np.concatenate([turn.wall_ms for _, turn in counted])
    return {
        "median_ms": float(np.median(wall_ms)),
        "p90_ms": float(np.percentile(wall_ms, 90)),
        "gpu_ms": float(np.median(np.concatenate([turn.gpu_ms for _, turn in counted]))),
        "throttled": any(taken.conditions.throttled for taken, _ in counted),
        "steady": min((warm.steady for warm in warmups if warm.steady is not None), default=None),
        "warmup_ms": warmups[0].spent_s * 1000,
        "rounds": sum(not taken.sustained for taken, _ in counted),
        "stopped": measurement.finished[case.index],
    }


def _turns(group: CaseGroup, case: Case) -> Iterator[tuple[int, Round, int, Turn]]:
    for number, taken in enumerate(group.measurement.rounds):
        for position, turn in enumerate(taken.turns):
            if turn.subject == case.index:
                yield number, taken, position, turn


def _sample_columns(number: int, group: CaseGroup, case: Case) -> Iterator[dict[str, np.ndarray]]:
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


def _round_rows(group_number: int, group: CaseGroup) -> Iterator[schema.RoundRow]:
    """Not those in which only other shapes ran, as they do in a sustained run."""
    ours = {case.index for case in group.cases}
    for number, taken in enumerate(group.measurement.rounds):
        if ours.isdisjoint(turn.subject for turn in taken.turns):
            continue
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
    for index, (layer, gpu_ms) in enumerate(case.layer_ms):
        yield schema.LayerRow(
            case=number,
            layer=index,
            nodes=list(layer.nodes),
            kernel=layer.kernel,
            gpu_ms=gpu_ms,
            flops=layer.flops,
            bytes_moved=layer.bytes_moved,
            registers=case.layer_registers.get(index),
        )
