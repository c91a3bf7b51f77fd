"""The result store: a folder of runs, each an immutable folder of Parquet tables."""

import json
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from backend.suggestions import did_you_mean
from reports.store import schema
from reports.store.files import LARGEST_JSON, read_bytes, read_parquet
from reports.store.identity import IDENTITY, without_copies

MANIFEST = "run.json"
IMPORTED = "imported"  # ends the id of a run that holds a table of earlier results
CONTROLS = "controls"  # the folder of pinned plans


class StoreError(Exception):
    """A store or a run cannot be read or written. Exit status 2."""


class StoreWarning(UserWarning):
    """A run was left out because it cannot be read."""


@dataclass
class Run:
    id: str
    results: pd.DataFrame
    samples: pd.DataFrame
    rounds: pd.DataFrame
    layers: pd.DataFrame


def new_run_id(now: datetime | None = None) -> str:
    """A name that sorts by time, and that two machines will not both choose."""
    now = now or datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}-{secrets.token_hex(3)}"


def report_folder(root: Path, run_id: str) -> Path:
    """Where a run's report goes. It is apart from the run, since it can be written again."""
    return root / "reports" / run_id


def save_run(root: Path, run: Run) -> Path:
    """Store the run whole or not at all, and return its folder."""
    files = {}
    for name in schema.TABLES:
        table, data = schema.to_arrow(name, getattr(run, name)), pa.BufferOutputStream()
        pq.write_table(table, data, compression="zstd", write_page_checksum=True)
        files[f"{name}.parquet"] = data.getvalue().to_pybytes()
    manifest = json.dumps({"format": schema.FORMAT_VERSION, "run": run.id})
    return _save_folder(root, run.id, {**files, MANIFEST: f"{manifest}\n".encode()})


def copy_run(root: Path, folder: Path) -> Path:
    """Store another store's run byte for byte, so that a later release's columns survive."""
    names = [*(f"{table}.parquet" for table in schema.TABLES), MANIFEST]
    return _save_folder(root, folder.name, {name: (folder / name).read_bytes() for name in names})


def _save_folder(root: Path, run_id: str, files: dict[str, bytes]) -> Path:
    folder = root / "runs" / run_id
    if folder.exists():
        raise StoreError(f"{folder} already exists, and a stored run is never changed.")
    draft = folder.with_name(f".writing-{run_id}-{secrets.token_hex(3)}")
    try:
        draft.mkdir(parents=True)
        for name, data in files.items():
            _write_durably(draft / name, data)
        draft.rename(folder)
    except OSError as error:
        raise StoreError(f"Cannot store the run in {root}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def merge_runs(run_id: str, runs: Sequence[Run]) -> Run:
    """One run that holds all of these, with their cases and groups numbered on."""
    parts: dict[str, list[pa.Table]] = {name: [] for name in schema.TABLES}
    first = {"case": 0, "group": 0}
    for run in runs:
        for name, tables in parts.items():
            rows = getattr(run, name)
            moved = {column: rows[column] + by for column, by in first.items() if column in rows}
            tables.append(schema.to_arrow(name, rows.assign(**moved)))
        first = {column: by + int(run.results[column].max()) + 1 for column, by in first.items()}
    merged = {name: schema.to_pandas(name, pa.concat_tables(parts[name])) for name in parts}
    merged["results"]["run"] = run_id
    return Run(run_id, **merged)


def save_file(path: Path, data: bytes) -> None:
    """Write one file whole or not at all."""
    draft = path.parent / f".writing-{secrets.token_hex(6)}"
    try:
        # The rename would put a file in the place of a pipe, or of a link such as /dev/stdout.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise StoreError(f"Cannot write {path}: it is a folder, link, pipe or device.")
        if (path.parent / MANIFEST).exists() and (path.parent / "results.parquet").exists():
            raise StoreError(f"Cannot write {path}: a stored run is never changed.")
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_durably(draft, data)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error


def list_runs(root: Path) -> list[str]:
    """The names of the stored runs, oldest first."""
    try:
        folders = list((root / "runs").iterdir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise StoreError(f"Cannot read the results in {root}: {error.strerror}.") from error
    return sorted(path.name for path in folders if path.is_dir() and path.name[0] != ".")


def open_run(root: Path, name: str | None = None) -> Run:
    """The run that `name` stands for: see find_run. A damaged one is an error, even the latest."""
    folder = find_run(root, name)
    if folder.name.endswith(IMPORTED):
        raise StoreError(f"{folder} holds imported figures, with no samples: see `bench history`.")
    return read_run(folder)


def read_run(folder: Path) -> Run:
    tables = {table: schema.to_pandas(table, _read(folder, table)) for table in schema.TABLES}
    if tables["results"].empty:
        raise StoreError(f"The run in {folder} holds no results.")
    run_id = tables["results"]["run"].iloc[0]
    if not re.fullmatch(r"\w[\w.-]*", run_id):  # it names the report's folder
        raise StoreError(f"The run in {folder} is damaged: results.parquet calls it '{run_id}'.")
    return Run(id=run_id, **tables)


def find_run(root: Path, name: str | None = None) -> Path:
    """The folder of a run, by its id, the start or end of it, its path, `latest` or `previous`."""
    if name and (Path(name) / MANIFEST).is_file():
        return Path(name)
    runs = _some_runs(root)
    if name in (None, "latest", "previous"):
        runs = [run for run in runs if not run.endswith(IMPORTED)] or runs
    if name in (None, "latest"):
        return root / "runs" / runs[-1]
    if name == "previous":
        if len(runs) == 1:
            raise StoreError(f"There is no previous run: {root} holds only {runs[0]}.")
        return root / "runs" / runs[-2]
    found = [run for run in runs if run == name] or [
        run for run in runs if name and (run.startswith(name) or run.endswith(name))
    ]
    if len(found) == 1:
        return root / "runs" / found[0]
    if found:
        raise StoreError(f"'{name}' matches {len(found)} runs, such as {', '.join(found[-3:])}.")
    hint = did_you_mean(str(name), [*runs, "latest", "previous"], f"The latest is {runs[-1]}.")
    raise StoreError(f"There is no run '{name}' in {root}.{hint}")


def load_table(root: Path, run: str | None, table: str) -> pd.DataFrame:
    """One table of one run, or of every readable run, with a `run` column."""
    if table not in schema.TABLES:
        raise StoreError(f"There is no table '{table}'. Choose from {', '.join(schema.TABLES)}.")
    if run is not None:
        return schema.to_pandas(table, _read_with_run(find_run(root, run), table))
    rows = schema.to_pandas(table, _read_all(root, lambda folder: _read_with_run(folder, table)))
    return without_copies(rows) if table == "results" else rows


def load_columns(root: Path, columns: Collection[str]) -> pd.DataFrame:
    """Some columns of every run's results. Texts are categories, so that years fit in memory."""
    extra = {*IDENTITY, "imported"} - {*columns}

    def read(folder: Path) -> pa.Table:
        rows = _read(folder, "results", {*columns, *extra})
        packed = [c.dictionary_encode() if c.type == pa.string() else c for c in rows.columns]
        return pa.table(packed, rows.column_names)

    rows = without_copies(_read_all(root, read).to_pandas(self_destruct=True, split_blocks=True))
    for name in extra:
        del rows[name]  # drop() would copy the rest
    return rows


def _read_all(root: Path, read: Callable[[Path], pa.Table]) -> pa.Table:
    tables = {}  # by id, so that a second copy of a run under another name does not count twice
    for name in _some_runs(root):
        folder = root / "runs" / name
        try:
            tables[_manifest(folder)] = read(folder)
        except StoreError as error:
            warnings.warn(f"{error} It is left out.", StoreWarning, stacklevel=4)
    if not tables:
        raise StoreError(f"None of the runs in {root} can be read.")
    return pa.concat_tables(tables.values())


def _some_runs(root: Path) -> list[str]:
    runs = list_runs(root)
    if not runs:
        raise StoreError(f"There are no results in {root}. `bench run` makes some.")
    return runs


def _read_with_run(folder: Path, table: str) -> pa.Table:
    rows = _read(folder, table)
    if table == "results":
        return rows
    return rows.add_column(0, "run", pa.repeat(_manifest(folder), rows.num_rows))


def _manifest(folder: Path) -> str:
    """The run's id, once its manifest shows a format that this release reads."""
    try:
        manifest = json.loads(read_bytes(folder / MANIFEST, LARGEST_JSON))
        version, run_id = int(manifest["format"]), str(manifest["run"])
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise StoreError(f"The run in {folder} is damaged: cannot read {MANIFEST}.") from error
    if version > schema.FORMAT_VERSION:
        raise StoreError(
            f"The run in {folder} has format {version}, and this vkbench reads up to "
            f"{schema.FORMAT_VERSION}: upgrade vkbench to read it."
        )
    return run_id


def _read(folder: Path, table: str, only: Collection[str] | None = None) -> pa.Table:
    _manifest(folder)
    path = folder / f"{table}.parquet"
    try:
        rows = schema.conform(table, read_parquet(path, only), only)
        schema.check_filled(table, rows)
        statuses = rows["status"].unique().to_pylist() if "status" in rows.column_names else []
        if not set(statuses) <= set(schema.STATUSES):
            raise ValueError("it has an unknown status")
        return rows
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = "is missing" if isinstance(error, FileNotFoundError) else f"is unreadable ({error})"
        raise StoreError(f"The run in {folder} is damaged: {path.name} {cause}.") from error


def _write_durably(path: Path, data: bytes) -> None:
    """Without the sync, a power cut could keep the rename and lose the content."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
