"""Brings a table or another store into a store. Whatever is there already is not added again."""

import warnings
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path

import pandas as pd
import pyarrow as pa

from reports import store
from reports.exchange.sheet import CHECKED, REQUIRED, check_value, read_sheet
from reports.history import acceptance, answers
from reports.store import IMPORTED, Run, StoreError, StoreWarning, schema
from reports.store.files import read_parquet
from reports.store.identity import IDENTITY, identities

# Left blank, these match any nightly series. The schema's defaults would be guesses.
_BLANK = {"storage": "", "workgroup": 0, "tiling": "", "robust": ""}


@dataclass
class Imported:
    unit: str  # "rows" or "runs"
    added: int = 0
    known: int = 0
    ignored_columns: list[str] = field(default_factory=list)


def import_store(root: Path, source: Path) -> Imported:
    """Each sound run, whole, and the acceptances and controls that go with them."""
    names = store.list_runs(source)
    if not names:
        raise StoreError(f"{source} is not a store of results: it has no runs/ folder with runs.")
    done, present = Imported("runs"), set(store.list_runs(root))
    for name in sorted(names, key=lambda name: name.endswith(IMPORTED)):
        if name in present:
            done.known += 1
            continue
        try:
            run = store.read_run(source / "runs" / name)
        except StoreError as error:
            warnings.warn(f"{error} It is left out.", StoreWarning, stacklevel=2)
            continue
        # A run that was made from a table may repeat rows that were exported from this store.
        fresh = _fresh_rows(root, run.results) if name.endswith(IMPORTED) else run.results
        if len(fresh) == len(run.results):
            store.copy_run(root, source / "runs" / name)
        elif len(fresh):
            _save_rows(root, fresh)
        done.added += bool(len(fresh))
        done.known += not len(fresh)
    for folder in (acceptance.FOLDER, answers.FOLDER, store.CONTROLS):
        for path in (source / folder).glob("[!.]*"):
            if path.is_file() and not (root / folder / path.name).exists():
                store.save_file(root / folder / path.name, path.read_bytes())
    return done


def import_table(
    root: Path, path: Path, decimal: str | None = None, day_first: bool | None = None
) -> Imported:
    """The new rows become one run, so they are stored all together or not at all."""
    if path.suffix.lower() == ".parquet":
        given, ignored = _read_parquet(path)
    else:
        given, ignored = read_sheet(path, decimal, day_first)
    try:
        rows = schema.to_pandas("results", schema.to_arrow("results", _completed(given)))
        _check_values(rows)
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise StoreError(f"{path} does not hold results: {error}") from error
    rows = _fresh_rows(root, rows)
    if len(rows):
        _save_rows(root, rows)
    return Imported("rows", len(rows), len(given) - len(rows), ignored)


def _fresh_rows(root: Path, rows: pd.DataFrame) -> pd.DataFrame:
    own = identities(rows)
    # Within one table, seconds tell apart two runs of one minute that both have no time.
    fresh = ~pd.concat([own, rows["started"]], axis=1).duplicated()
    if store.list_runs(root):
        fresh &= ~own.isin(identities(store.load_columns(root, IDENTITY)))
    return rows[fresh]


def _save_rows(root: Path, rows: pd.DataFrame) -> None:
    run_id = f"{store.new_run_id(rows['started'].max())}-{IMPORTED}"
    groups = rows.groupby(["started", "model", "shape", "device"], sort=False).ngroup()
    rows = rows.assign(run=run_id, case=range(len(rows)), group=groups)
    others = (schema.frame(name) for name in ("samples", "rounds", "layers"))
    store.save_run(root, Run(run_id, rows, *others))


def _read_parquet(path: Path) -> tuple[pd.DataFrame, list[str]]:
    try:
        rows = read_parquet(path).to_pandas()
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise StoreError(f"Cannot read {path}: {cause}") from error
    for name in REQUIRED:
        if name not in rows or (name != "median_ms" and rows[name].isna().any()):
            raise StoreError(f"{path} needs a {name} in every row.")
    own = {column.name for column in fields(schema.ResultRow)}
    ignored = [name for name in rows if name not in own]
    return rows.drop(columns=ignored), ignored


def _completed(rows: pd.DataFrame) -> pd.DataFrame:
    defaults = {f.name: f.default for f in fields(schema.ResultRow) if f.default is not MISSING}
    judged = rows.get("max_rel_error", pd.Series(index=rows.index)).notna()
    rows = rows.assign(
        **{
            name: value for name, value in {**_BLANK, "suite": IMPORTED}.items() if name not in rows
        },
        case=0,
        run="",
        imported=True,
    )
    guessed = {
        "status": judged.map({True: "ok", False: "unchecked"}),
        "host": rows["device"] == "host",
    }
    for name, value in {**defaults, **_BLANK, **guessed}.items():
        if name in rows and value is not None:
            rows[name] = rows[name].where(rows[name].notna(), value)
        elif name in guessed:
            rows[name] = value
    return rows


def _check_values(rows: pd.DataFrame) -> None:
    """Checks the values as those of a CSV are checked, since a stored run is never changed."""
    for name in CHECKED:
        for value in rows[name].dropna().unique():
            try:
                check_value(name, value)
            except ValueError as error:
                raise ValueError(f"{name} '{value}' {error}.") from None
