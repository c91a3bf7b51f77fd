"""Reads the files of a store or an import, within the sizes that docs/limits.md states."""

import errno
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

LARGEST_TABLE_MIB = 1024
LARGEST_JSON_MIB = 64
MOST_CELLS = 200_000_000  # a few bytes of Parquet can stand for any number of rows


def read_bytes(path: Path, largest_mib: int) -> bytes:
    _check(path, largest_mib)
    return path.read_bytes()


def read_parquet(path: Path, only: Collection[str] | None = None) -> pa.Table:
    """Raises OSError, ValueError or ArrowException."""
    _check(path, LARGEST_TABLE_MIB)
    # ParquetFile, unlike read_table, does not import pyarrow's slow dataset module.
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise ValueError(f"it has over {MOST_CELLS:,} cells")
        table = file.read(only and list(only), use_threads=False)
    table.validate(full=True)  # or text that is not UTF-8 would fail where it is first used
    return table.replace_schema_metadata()  # pandas' notes have no checksum, and are not needed


def _check(path: Path, largest_mib: int) -> None:
    if path.stat().st_size >= largest_mib << 20:
        raise OSError(errno.EFBIG, f"such a file must be under {largest_mib} MiB", str(path))
    if not path.is_file():
        raise OSError(errno.EINVAL, "it is a folder, a pipe or a device, not a file", str(path))
