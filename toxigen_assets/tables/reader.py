"""The one reader of users' files."""

from itertools import islice
from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.tables import limits
from toxigen_assets.tables.columns import is_name, is_text_name, key
from toxigen_assets.tables.delimited import delimited_table
from toxigen_assets.tables.formats import COMPRESSIONS, SUFFIXES, table_format
from toxigen_assets.tables.json_records import json_table
from toxigen_assets.tables.parquet_rows import parquet_table
from toxigen_assets.tables.rows import Table
from toxigen_assets.tables.text_lines import TextLines
from toxigen_assets.tables.workbooks import workbook_table


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    """Every cell is a string, empty where the file has no value. Headers stay as written."""
    return open_table(path, encoding, sheet).whole()


def open_table(
    path: Path,
    encoding: str | None = None,
    sheet: str | None = None,
    text_column: str | None = None,
    streamed: bool = False,
) -> Table:
    """`streamed` promises to read it in chunks, which lifts the limit on its size."""
    suffix = table_format(path)
    try:
        path.stat()
        if suffix is None or not path.is_file():
            raise UserError(
                f"{path} is not a table. Give a file ending in {', '.join(SUFFIXES)}. A text "
                f"format may be followed by {', '.join(COMPRESSIONS)}, as in comments.jsonl.gz."
            )
        limit = limits.streaming_limit(path) if streamed else limits.MAX_FILE_BYTES
        if suffix == ".parquet":
            return parquet_table(path, limit)
        if suffix == ".xlsx":
            return workbook_table(path, sheet)
        lines = TextLines(path, encoding)
        lines.check_size(limit)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from None
    if suffix in (".json", ".jsonl", ".ndjson"):
        return json_table(lines, path, may_be_wrapped=suffix == ".json")
    if suffix != ".txt" or _has_header(lines, text_column):
        return delimited_table(lines, path)
    return Table(path, ["text"], lambda: ([line.rstrip("\r\n")] for line in lines if line.strip()))


def _has_header(lines: TextLines, text_column: str | None) -> bool:
    """Spreadsheets give their tab-separated exports the suffix .txt too."""
    top = [line.rstrip("\r\n").split("\t") for line in islice(filter(str.strip, lines), 20)]
    if text_column and key(text_column) != "text":  # which is what plain lines are called
        return True
    wide = [cells for cells in top if sum(bool(cell.strip()) for cell in cells) > 1]
    if top and len(top[0]) > 1 and any(map(is_text_name, top[0])):
        return True
    return len(wide) > max(1, len(top) / 2) or (len(wide) > 1 and all(map(is_name, top[0])))
