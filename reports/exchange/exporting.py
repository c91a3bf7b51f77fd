"""A store as CSV or Parquet, or one run as the JSON that benchmark trackers read."""

import csv
import json
import math
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reports.exchange.cells import defuse
from reports.history.series import Series, to_series, with_rows
from reports.store import load_table, save_file

TABLE_FORMATS = ("csv", "parquet")
FORMATS = (*TABLE_FORMATS, "github", "bencher")


def export(root: Path, path: Path, form: str, run: str | None, table: str) -> int:
    """Write the file, and return how many rows or series it holds."""
    if form in TABLE_FORMATS:
        rows = load_table(root, run, table)
        save_file(path, _csv(rows) if form == "csv" else _parquet(rows))
        return len(rows)
    found = to_series(with_rows(None, load_table(root, run or "latest", "results")))
    figures = {series.title: figures for series in found if (figures := _figures(series))}
    document = _github(figures) if form == "github" else _bencher(figures)
    save_file(path, f"{json.dumps(document, indent=2, allow_nan=False)}\n".encode())
    return len(figures)


def _csv(rows: pd.DataFrame) -> bytes:
    def cell(value: Any) -> Any:
        if pd.api.types.is_list_like(value):
            value = " + ".join(value)
        return defuse(value) if isinstance(value, str) else value

    texts = {name: rows[name].map(cell) for name in rows.select_dtypes(["object", "string"])}
    # Every text is quoted, or a spreadsheet that splits at semicolons would find formulas inside.
    # The byte order mark makes Excel read it as UTF-8.
    text = rows.assign(**texts).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return str(text).encode("utf-8-sig")


def _parquet(rows: pd.DataFrame) -> bytes:
    data = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pandas(rows, preserve_index=False), data, compression="zstd")
    return bytes(data.getvalue())


def _figures(series: Series) -> dict[str, float]:
    """There are none for a wrong result, and no times for an emulated one."""
    times = () if series.latest.emulated else ("median_ms", "low_ms", "high_ms")
    values = {name: float(series[name][-1]) for name in (*times, "max_rel_error", "memory_bytes")}
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _github(all_figures: dict[str, dict[str, float]]) -> list[dict[str, Any]]:
    """For github-action-benchmark's `customSmallerIsBetter` tool."""
    kinds = (
        ("median_ms", "latency", "ms"),
        ("max_rel_error", "error", "relative"),
        ("memory_bytes", "memory", "bytes"),
    )
    entries: list[dict[str, Any]] = []
    for title, figures in all_figures.items():
        for column, metric, unit in kinds:
            if column in figures:
                entries.append(
                    {"name": f"{title}: {metric}", "unit": unit, "value": figures[column]}
                )
                if metric == "latency" and {"low_ms", "high_ms"} <= set(figures):
                    entries[-1]["range"] = f"± {(figures['high_ms'] - figures['low_ms']) / 2:.3g}"
    return entries


def _bencher(all_figures: dict[str, dict[str, float]]) -> dict[str, Any]:
    """Bencher Metric Format, whose built-in `latency` is in nanoseconds."""
    places = {
        "median_ms": ("latency", "value", 1e6),
        "low_ms": ("latency", "lower_value", 1e6),
        "high_ms": ("latency", "upper_value", 1e6),
        "max_rel_error": ("max-rel-error", "value", 1),
        "memory_bytes": ("memory-bytes", "value", 1),
    }
    document: dict[str, Any] = {}
    for title, figures in all_figures.items():
        for column, value in figures.items():
            measure, key, scale = places[column]
            document.setdefault(title, {}).setdefault(measure, {})[key] = value * scale
    return document
