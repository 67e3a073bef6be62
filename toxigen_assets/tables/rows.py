"""A table of any format, as a header and rows of strings that can be read more than once."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.tables import limits

CHUNK_ROWS = 8192
CHUNK_BYTES = 1 << 24
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Row = list[str]


def as_cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # Exports that truncate text can cut an emoji's JSON escape in two.
    return _HALF_CHARACTER.sub("\ufffd", str(value))


@dataclass(frozen=True)
class Table:
    path: Path
    header: Row
    rows: Callable[[], Iterable[Row]]

    def chunks(self) -> Iterator[pd.DataFrame]:
        """At least one, all with the same columns. The index counts through them."""
        rows: list[Row] = []
        start = size = 0
        for row in self.rows():
            if (length := sum(map(len, row))) > limits.MAX_ROW_CHARACTERS:
                raise UserError(
                    f"{self.path}: data row {start + len(rows) + 1} is over the limit of "
                    f"{limits.MAX_ROW_CHARACTERS:,} characters. Split or remove it."
                )
            rows.append(row)
            size += length + limits.CELL_BYTES * len(row)
            if len(rows) == CHUNK_ROWS or size >= CHUNK_BYTES:
                yield self._frame(rows, start)
                rows, start, size = [], start + len(rows), 0
        if rows or not start:
            yield self._frame(rows, start)

    def whole(self) -> pd.DataFrame:
        chunks, cells = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            if (cells := cells + chunk.size) > limits.MAX_CELLS:
                raise UserError(
                    f"{self.path} holds more than the limit of {limits.MAX_CELLS:,} cells. "
                    "Split it, or remove columns."
                )
        return pd.concat(chunks)

    def _frame(self, rows: list[Row], start: int) -> pd.DataFrame:
        # An empty file of any format is an empty list of texts.
        if not self.header:
            return pd.DataFrame({"text": []}, dtype=str)
        return pd.DataFrame(rows, pd.RangeIndex(start, start + len(rows)), self.header, dtype=str)
