"""A Parquet file as a table, measured before any of it is expanded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toxigen_assets.errors import UserError
from toxigen_assets.tables import limits
from toxigen_assets.tables.rows import Row, Table, as_cell

_BATCH_ROWS = 256  # Few enough to fit in memory when each is as long as a row may be.


def parquet_table(path: Path, limit: int) -> Table:
    def rows() -> Iterator[Row]:
        with _opened(path) as file:
            for batch in file.iter_batches(_BATCH_ROWS):
                columns = [map(as_cell, column.to_pylist()) for column in batch.columns]
                yield from map(list, zip(*columns, strict=True))

    _check_size(path, limit)
    with _opened(path) as file:
        return Table(path, file.schema_arrow.names, rows)


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, **options) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError):
        raise UserError(f"{path} is damaged or is not a Parquet file. Export it again.") from None


def _check_size(path: Path, limit: int) -> None:
    with _opened(path) as file:
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        parts = [group.column(n) for group in groups for n in range(group.num_columns)]
    stored = sum(group.total_byte_size for group in groups)
    limits.check_size(
        max(stored, limits.CELL_BYTES * sum(p.num_values for p in parts)), path, limit
    )
    # The file's own figure counts a repeated text once. Read as a dictionary, it stays one copy.
    deltas = {p.path_in_schema for p in parts if any("DELTA" in name for name in p.encodings)}
    shared = {p.path_in_schema for p in parts if p.physical_type == "BYTE_ARRAY"} - deltas
    size = 0
    with _opened(path, read_dictionary=list(shared)) as file:
        for group in range(len(groups)):
            for batch in file.iter_batches(_BATCH_ROWS if deltas else 8192, [group]):
                size += sum(map(_expanded_bytes, batch.columns))
                limits.check_size(size, path, limit)


def _expanded_bytes(values: Any) -> int:
    if isinstance(values, pa.DictionaryArray):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return pc.sum(lengths).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_expanded_bytes, values.flatten()))
    return _expanded_bytes(values.values) if pa.types.is_nested(values.type) else values.nbytes
