"""When two rows of results are one measurement, though one came back through a table."""

import pandas as pd

from reports.store.schema import AXES

_NAMES = ("model", "shape", "device", "serial", "precise", *AXES)
# Results that differ in one of these were measured in different ways.
FLAGS = ("host", "rehearsal", "emulated", "throttled", "quick")
IDENTITY = ("started", "median_ms", *_NAMES, *FLAGS, "attempt")


def identities(rows: pd.DataFrame) -> pd.Series:
    """Coarse enough to survive a spreadsheet, which drops seconds and digits, and respells text."""
    coarse = rows[list(IDENTITY)].assign(
        started=rows["started"].dt.floor("min"),
        median_ms=rows["median_ms"].round(4).fillna(0),
        **{name: _spelling(rows[name]) for name in ("model", "device", "serial")},
    )
    return pd.util.hash_pandas_object(coarse, index=False)


def without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Drops each imported row that repeats a result of a stored run."""
    imported = rows["imported"]
    if imported.all() or not imported.any():
        return rows
    minutes = rows["started"].dt.floor("min")
    tabled = identities(rows[imported & minutes.isin(minutes[~imported])])
    measured = identities(rows[~imported & minutes.isin(minutes[imported])])
    copies = tabled.index[tabled.isin(measured)]
    return rows.drop(copies).reset_index(drop=True) if len(copies) else rows


def _spelling(texts: pd.Series) -> pd.Series:
    return texts.astype("string").fillna("").str.normalize("NFKC").str.strip().astype(object)
