"""Reads the files of a store or an import, within the sizes that docs/limits.md states."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from backend.user_files import GIB, MIB, check_file

LARGEST_TABLE = GIB
LARGEST_JSON = 64 * MIB
MOST_CELLS = 200_000_000  # a few bytes of Parquet can stand for any number of rows


def read_bytes(path: Path, largest: int) -> bytes:
    check_file(path, largest)
    return path.read_bytes()


def read_parquet(path: Path, only: Collection[str] | None = None) -> pa.Table:
    """Raises OSError, ValueError or ArrowException."""
    check_file(path, LARGEST_TABLE)
    # ParquetFile, unlike read_table, does not import pyarrow's slow dataset module.
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise ValueError(f"it has over {MOST_CELLS:,} cells")
        table = file.read(only and list(only), use_threads=False)
    table.validate(full=True)  # or text that is not UTF-8 would fail where it is first used
    return table.replace_schema_metadata()  # pandas' notes have no checksum, and are not needed
