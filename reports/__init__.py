"""Stored results, their statistics, and the reports made from them."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def load(
    results: str | Path = "bench-results", run: str | None = None, table: str = "results"
) -> "pd.DataFrame":
    """A table (results, samples, rounds or layers) of every run in a store, or of one run.

    `run` is a run's id, `latest` or `previous`. When all are loaded, a run that cannot be read
    is named in a StoreWarning and left out.
    """
    from reports.store import load_table  # late, so that importing the package stays light

    return load_table(Path(results), run, table)
