"""The four tables of a run, one dataclass a row.

Stored runs must open in every later release. So a column is never renamed, retyped or given a new
meaning, and a new one needs a default, which runs stored without it then get. None means unknown.
"""

from collections.abc import Collection, Iterable
from dataclasses import MISSING, Field, dataclass, fields
from datetime import datetime
from typing import Any, get_args

import pandas as pd
import pyarrow as pa

STATUSES = ("ok", "unchecked", "imprecise", "wrong", "failed", "unsupported")
BUILTIN = "builtin"  # our own shaders, or our own backend
FORMAT_VERSION = 1
AXES = ("precision", "storage", "workgroup", "tiling", "robust", "shaders", "runtime")


@dataclass(kw_only=True)
class ResultRow:
    """One case: a model with one input shape, on one device, built as one variant."""

    case: int  # counts from 0 in a run; samples and layers refer to it
    group: int = 0  # cases that took turns in the same rounds: one model, shape and device
    model: str
    shape: str = ""
    device: str  # "host", or the phone's name
    gpu: str = ""  # the GPU that really ran it
    driver: str = ""
    profile: str = ""
    precision: str
    storage: str = "buffer"
    workgroup: int = 64  # 0 is "n/a"
    tiling: str = "n/a"
    robust: str = "off"  # "on", "off" or "n/a"
    shaders: str = BUILTIN  # or the name of a user's folder
    runtime: str = BUILTIN  # or the name of an outside program, whose other axes are "n/a"
    status: str  # one of STATUSES
    reason: str = ""  # why it is not ok

    median_ms: float | None = None
    p90_ms: float | None = None
    gpu_ms: float | None = None
    load_ms: float | None = None
    pipeline_ms: float | None = None
    first_ms: float | None = None  # the first inference
    warmup_ms: float | None = None
    memory_bytes: int | None = None
    peak_gflops: float | None = None  # the GPU's measured ceilings; this one at the precision
    peak_gb_s: float | None = None
    dispatch_us: float | None = None
    rounds: int = 0  # that count: neither redone nor sustained
    stopped: str = ""  # why measuring ended, in words

    max_rel_error: float | None = None
    snr_db: float | None = None
    cosine: float | None = None
    top1_agreement: float | None = None
    non_finite: int | None = None
    layers_checked: bool = False  # each layer was held to a bound of its own, now or earlier
    wrong_layer: str = ""  # the nodes of the first that is wrong, joined by commas
    outputs: str | None = None  # the path of the saved .npz

    dataset: str = ""  # its name
    dataset_size: int | None = None
    top1: float | None = None  # shares, with 95% Wilson intervals
    top1_low: float | None = None
    top1_high: float | None = None
    top5: float | None = None  # None with 5 classes or fewer
    top5_low: float | None = None
    top5_high: float | None = None
    reference_top1: float | None = None
    reference_top5: float | None = None
    flips: int | None = None  # samples whose top class is not the reference's
    flips_lost: int | None = None  # of those, right only in the reference
    flips_gained: int | None = None  # and right only here
    flipped: list[str] | None = None  # the first 1000, each in words
    rounds_to_codes: bool = False  # the model quantizes its activations
    converted_from: str = ""  # such as "LiteRT": translated, and run on our backend

    mediump_honoured: bool | None = None
    highp_demoted: bool | None = None
    synthetic: bool = False  # the weights are seeded, not trained
    host: bool = False  # measured on the host's GPU, not a phone's
    rehearsal: bool = False  # on the host, under a phone's profile
    emulated: bool = False  # mediump lowered to half arithmetic: the times are not the driver's
    gpu_mismatch: bool = False  # the GPU is not the one that the profile describes
    profile_choice: bool = False  # the precision is the profile's own choice
    throttled: bool = False  # some of the rounds that count were throttled
    steady: bool | None = None  # warm-up reached a steady time
    quick: bool = False  # measured with few samples

    run: str
    started: datetime  # when the run started, with a time zone
    serial: str | None = None  # the phone's own, the same over USB and Wi-Fi
    address: str = ""  # what adb called it
    device_model: str = ""
    os_build: str = ""
    model_hash: str = ""
    input: str = ""  # the input file's name, or "seeded"
    input_hash: str = ""
    shader_hash: str = ""
    runtime_hash: str = ""  # of an outside program's binary
    runtime_files_hash: str = ""  # of its model, libraries and command
    time_covers: str = ""  # what an outside program's time includes, in words
    version: str = ""  # of vkbench
    precise: str = ""  # the nodes kept in fp32 inside a half variant, joined by commas
    tuning: str = ""  # which tuning was applied
    tuning_note: str = ""  # that in words, or why the tunings at hand were not used

    suite: str = ""  # its name; empty for `bench run`
    suite_id: str = ""  # tells suites of one name apart
    sorts_later_s: int = 0  # added to `started`, to follow stored rows that are dated after it
    shader_source_hash: str = ""  # of all the GLSL that a night's build could see
    job: str = ""  # stands for what the suite asked for, so that a missing result shows
    attempt: int = 0  # above 0, a suspect result measured again in the same night
    commit: str = ""  # the user's
    tags: str = ""  # joined by commas
    low_ms: float | None = None  # the 95% interval of a night's time, from its rounds
    high_ms: float | None = None
    control: str = ""  # the hash of the pinned plan that took turns with this case
    control_ms: float | None = None
    thresholds: str = ""  # the suite's, as JSON, so that history judges as the night did
    imported: bool = False  # from a table: it has no samples, and may have blank axes


@dataclass(kw_only=True)
class SampleRow:
    """One timed inference. Warm-up is not stored."""

    case: int
    process: int = 0  # which of the group's runner processes
    round: int  # counts from 0 in a group, across its processes
    position: int = 0  # the case's turn in the round, from 0
    wall_ms: float
    gpu_ms: float | None = None
    chain: int = 1  # gpu_ms is the mean of this many inferences, submitted together


@dataclass(kw_only=True)
class RoundRow:
    """The conditions of one round of one group."""

    group: int = 0
    round: int
    process: int = 0
    elapsed_s: float  # from the start of the group to the start of the round, waits included
    duration_s: float | None = None
    waited_s: float = 0.0  # for the phone to cool or charge, just before this round
    wait_reason: str = ""
    # A discarded round. It keeps its number and its samples, which no statistic uses.
    redone: bool = False
    # A slice of a long run of a single case. Its samples are charted but never compared.
    sustained: bool = False
    throttled: bool | None = None
    thermal_status: int | None = None  # Android's, 0 to 6
    skin_c: float | None = None
    gpu_c: float | None = None
    cpu_c: float | None = None
    battery_c: float | None = None
    battery_percent: float | None = None
    charging: bool | None = None
    screen_on: bool | None = None
    gpu_mhz: float | None = None
    cpu_mhz: float | None = None  # of the fastest core


@dataclass(kw_only=True)
class LayerRow:
    """The GPU time of one fused layer of one case, from a pass of its own."""

    case: int
    layer: int  # in order of execution
    nodes: list[str]  # the model's own node names
    kernel: str
    gpu_ms: float | None = None
    flops: int = 0
    bytes_moved: int = 0
    registers: list[str] | None = None  # and spills, as NAME=COUNT in the driver's own words


TABLES: dict[str, type] = {
    "results": ResultRow,
    "samples": SampleRow,
    "rounds": RoundRow,
    "layers": LayerRow,
}

_ARROW_TYPES: dict[Any, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    datetime: pa.timestamp("us", tz="UTC"),
    list[str]: pa.list_(pa.string()),
}


def frame(table: str, rows: Iterable[Any] = ()) -> pd.DataFrame:
    """A typed DataFrame of the table's row objects. With no rows, it still has its columns."""
    given = pd.DataFrame([vars(row) for row in rows])
    return to_pandas(table, to_arrow(table, given))


def records(table: str, rows: pd.DataFrame) -> list[Any]:
    """The reverse of `frame`: row objects, with None for whatever is unknown."""
    return [TABLES[table](**row) for row in to_arrow(table, rows).to_pylist()]


def to_arrow(table: str, rows: pd.DataFrame) -> pa.Table:
    """The rows under the table's schema. Columns left out get their defaults."""
    unknown = set(rows.columns) - {field.name for field in fields(TABLES[table])}
    if unknown:
        raise ValueError(f"the {table} table has no column {', '.join(sorted(unknown))}")
    return conform(table, pa.Table.from_pandas(rows, preserve_index=False))


def column_type(field: Field[Any]) -> Any:
    """Such as `float`, for a column that is `float | None` too."""
    return get_args(field.type)[0] if _nullable(field.type) else field.type


def conform(table: str, stored: pa.Table, only: Collection[str] | None = None) -> pa.Table:
    """Exactly this release's columns, in order and typed, whichever release wrote the table."""
    columns, present = {}, set(stored.column_names)
    for field in fields(TABLES[table]):
        if only is not None and field.name not in only:
            continue
        kind = _ARROW_TYPES[column_type(field)]
        if stored.num_rows == 0:
            columns[field.name] = pa.array([], kind)
        elif field.name in present:
            columns[field.name] = stored[field.name].cast(kind)
        elif field.default is MISSING:
            raise ValueError(f"the {table} table lacks its {field.name} column")
        else:
            columns[field.name] = pa.repeat(pa.scalar(field.default, kind), stored.num_rows)
    return pa.table(columns)


def check_filled(table: str, rows: pa.Table) -> None:
    """Raises ValueError if a column that has no default lacks a value."""
    present = set(rows.column_names)
    for field in fields(TABLES[table]):
        if field.default is MISSING and field.name in present and rows[field.name].null_count:
            raise ValueError(f"a row has no {field.name}")


def to_pandas(table: str, stored: pa.Table) -> pd.DataFrame:
    """A conformed table as a DataFrame, whose column types do not depend on what is unknown."""
    masked: dict[Any, str] = {bool | None: "boolean", int | None: "Int64"}
    types = {f.name: masked[f.type] for f in fields(TABLES[table]) if f.type in masked}
    return stored.to_pandas().astype(types)


def _nullable(annotation: Any) -> bool:
    return type(None) in get_args(annotation)
