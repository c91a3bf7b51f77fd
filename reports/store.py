"""The result store: a folder of runs, each an immutable folder of Parquet tables."""

import json
import os
import secrets
import shutil
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reports import schema

MANIFEST = "run.json"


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


def new_run_id() -> str:
    """A name that sorts by time, and that two machines will not both choose."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}-{secrets.token_hex(3)}"


def report_folder(root: Path, run_id: str) -> Path:
    """Where a run's report goes. It is apart from the run, since it can be written again."""
    return root / "reports" / run_id


def save_run(root: Path, run: Run) -> Path:
    """Store the run whole or not at all, and return its folder."""
    tables = {name: schema.to_arrow(name, getattr(run, name)) for name in schema.TABLES}
    folder = root / "runs" / run.id
    if folder.exists():
        raise StoreError(f"{folder} already exists, and a stored run is never changed.")
    draft = folder.with_name(f".writing-{run.id}-{secrets.token_hex(3)}")
    try:
        draft.mkdir(parents=True)
        for name, table in tables.items():
            data = pa.BufferOutputStream()
            pq.write_table(table, data, compression="zstd", write_page_checksum=True)
            _write_durably(draft / f"{name}.parquet", data.getvalue().to_pybytes())
        manifest = json.dumps({"format": schema.FORMAT_VERSION, "run": run.id})
        _write_durably(draft / MANIFEST, f"{manifest}\n".encode())
        draft.rename(folder)
    except OSError as error:
        raise StoreError(f"Cannot store the run in {root}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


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
    tables = {table: schema.to_pandas(table, _read(folder, table)) for table in schema.TABLES}
    if tables["results"].empty:
        raise StoreError(f"The run in {folder} holds no results.")
    return Run(id=tables["results"]["run"].iloc[0], **tables)


def find_run(root: Path, name: str | None = None) -> Path:
    """The folder of a run, by its id, the start or end of it, its path, `latest` or `previous`."""
    if name and (Path(name) / MANIFEST).is_file():
        return Path(name)
    runs = _some_runs(root)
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
    near = get_close_matches(str(name), [*runs, "latest", "previous"], n=1)
    hint = f"Did you mean {near[0]}?" if near else f"The latest is {runs[-1]}."
    raise StoreError(f"There is no run '{name}' in {root}. {hint}")


def load_table(root: Path, run: str | None, table: str) -> pd.DataFrame:
    """One table of one run, or of every readable run, with a `run` column."""
    if table not in schema.TABLES:
        raise StoreError(f"There is no table '{table}'. Choose from {', '.join(schema.TABLES)}.")
    if run is not None:
        return schema.to_pandas(table, _read_with_run(find_run(root, run), table))
    tables = {}  # by id, so that a second copy of a run under another name does not count twice
    for name in _some_runs(root):
        folder = root / "runs" / name
        try:
            tables[_manifest(folder)] = _read_with_run(folder, table)
        except StoreError as error:
            warnings.warn(f"{error} It is left out.", StoreWarning, stacklevel=3)
    if not tables:
        raise StoreError(f"None of the runs in {root} can be read.")
    return schema.to_pandas(table, pa.concat_tables(tables.values()))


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
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
        version, run_id = int(manifest["format"]), str(manifest["run"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"The run in {folder} is damaged: cannot read {MANIFEST}.") from error
    if version > schema.FORMAT_VERSION:
        raise StoreError(
            f"The run in {folder} has format {version}, and this vkbench reads up to "
            f"{schema.FORMAT_VERSION}: upgrade vkbench to read it."
        )
    return run_id


def _read(folder: Path, table: str) -> pa.Table:
    _manifest(folder)
    path = folder / f"{table}.parquet"
    try:
        # ParquetFile, unlike read_table, does not import pyarrow's slow dataset module.
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return schema.conform(table, file.read(use_threads=False))
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = "is missing" if isinstance(error, FileNotFoundError) else f"is unreadable ({error})"
        raise StoreError(f"The run in {folder} is damaged: {path.name} {cause}.") from error


def _write_durably(path: Path, data: bytes) -> None:
    """Without the sync, a power cut could keep the rename and lose the content."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
