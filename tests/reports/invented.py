"""Runs with known answers, for what no real run here can be made to produce on demand."""

from datetime import UTC, datetime

import numpy as np

from reports.store import Run, new_run_id, schema
from reports.store.schema import LayerRow, ResultRow, RoundRow, SampleRow

SNR_DB = {"fp32": 120.0, "highp": 58.0, "mediump": 52.0, "lowp": 52.0, "f16": 46.0, "int8": 52.0}
LAYER_SHARES = (0.1, 0.5, 0.4)


def three(**columns):
    """The default comparison, in which mediump takes 14% less time than highp."""
    times = {"fp32": 13.0, "highp": 10.0, "mediump": 8.6}
    return [{"precision": name, "median_ms": ms, **columns} for name, ms in times.items()]


def forty():
    return [
        {
            "precision": precision,
            "storage": storage,
            "tiling": "optimal" if storage == "texture" else "n/a",
            "workgroup": workgroup,
            "median_ms": ms
            * (0.9 if storage == "texture" else 1)
            * (1 + abs(workgroup - 64) / 500),
        }
        for precision, ms in (("fp32", 13), ("highp", 10), ("mediump", 8.6), ("f16", 8))
        for storage in ("buffer", "texture")
        for workgroup in (16, 32, 64, 128, 256)
    ]


def invent(variants, rounds=24, noise=0.01, seed=0, conditions=None, node="conv"):
    """A run of these variants: dicts of result columns, whose median_ms is the true time.

    `conditions` maps a round to its columns, and to `slowdown`, which multiplies its times.
    """
    rng = np.random.default_rng(seed)
    run_id, started = new_run_id(), datetime.now(UTC)
    cases = [_case(number, run_id, started, given) for number, given in enumerate(variants)]
    ran = [case for case in cases if case.median_ms]
    samples, round_rows, elapsed = [], [], 0.0
    for number in range(rounds):
        columns = dict((conditions or {}).get(number, {}))
        slowdown = columns.pop("slowdown", 1.0)
        elapsed += 0.5 + columns.get("waited_s", 0)
        at = {"round": number, "process": number // 6}
        for group in sorted({case.group for case in ran}):
            round_rows.append(
                RoundRow(group=group, elapsed_s=elapsed, duration_s=0.5, **at, **columns)
            )
            for position, case in enumerate(np.roll([c for c in ran if c.group == group], number)):
                level = case.median_ms * slowdown * rng.lognormal(0, noise)
                samples += [
                    SampleRow(case=case.case, position=position, wall_ms=level * jitter, **at)
                    for jitter in rng.lognormal(0, noise, 3)
                ]
    layers = [
        LayerRow(
            case=case.case,
            layer=number,
            nodes=[f"{node}{number}", "relu"],
            kernel="conv",
            gpu_ms=case.median_ms * share,
            flops=43_000_000,
            bytes_moved=8_600_000,
        )
        for case in ran
        for number, share in enumerate(LAYER_SHARES)
    ]
    tables = zip(schema.TABLES, (cases, samples, round_rows, layers), strict=True)
    return Run(run_id, *(schema.frame(name, rows) for name, rows in tables))


def _case(number, run_id, started, given):
    columns = {"model": "net", "device": "phone", "gpu": "Invented GPU", "status": "ok"}
    if ms := given.get("median_ms"):
        snr = SNR_DB[given["precision"]]
        columns |= {"p90_ms": ms * 1.03, "gpu_ms": ms}
        columns |= {"snr_db": snr, "max_rel_error": 10 ** (-snr / 20)}
    return ResultRow(case=number, run=run_id, started=started, **columns | given)
