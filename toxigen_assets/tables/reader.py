"""The one reader of users' files."""

import csv
import json
import re
import zlib
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toxigen_assets.errors import UserError
from toxigen_assets.tables.columns import is_text_name
from toxigen_assets.tables.delimited import read_delimited, table_of

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".txt")
MAX_FILE_BYTES = 500_000_000
MAX_ROW_CHARACTERS = 1_000_000

csv.field_size_limit(MAX_ROW_CHARACTERS)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    """Every cell is a string, empty where the file has no value. Headers stay as written."""
    suffix = path.suffix.lower()
    try:
        check_size(path.stat().st_size, path)
        if path.is_dir() or suffix not in SUFFIXES:
            raise UserError(f"{path} is not a table. Give a file ending in {', '.join(SUFFIXES)}.")
        if suffix == ".parquet":
            table = _read_parquet(path)
        elif suffix == ".xlsx":
            table = _read_workbook(path, sheet)
        elif suffix == ".txt":
            table = _read_lines(_decode(path, encoding), path)
        elif suffix in (".csv", ".tsv"):
            table = read_delimited(_decode(path, encoding), path)
        else:
            table = _from_records(_json_records(_decode(path, encoding), path), path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from None
    if table.columns.empty:  # An empty file of any format is an empty list of texts.
        return pd.DataFrame({"text": []}, dtype=str)
    lengths = pd.concat([cells.str.len() for _, cells in table.items()], axis=1).sum(axis=1)
    if lengths.max() > MAX_ROW_CHARACTERS:
        raise UserError(
            f"{path}: data row {lengths.argmax() + 1} is over the limit of "
            f"{MAX_ROW_CHARACTERS:,} characters. Split or remove it."
        )
    return table


def check_size(size: int, name: Path | str) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(
            f"{name} holds more than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it."
        )


def _decode(path: Path, encoding: str | None) -> str:
    remedy = (
        "Save it as UTF-8, or name its encoding with `encoding` (--encoding), "
        "such as cp1252, cp949 or utf-16."
    )
    try:
        data = path.read_bytes()
        marked = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        text = data.decode(encoding or ("utf-16" if marked else "utf-8"))
    except LookupError:
        raise UserError(f"{path}: {encoding!r} is not an encoding. {remedy}") from None
    except UnicodeError:
        raise UserError(f"{path} is not {encoding or 'UTF-8'} text. {remedy}") from None
    if "\0" in text[:4]:  # UTF-16 can pass for UTF-8.
        raise UserError(f"{path} is not {encoding or 'UTF-8'} text. {remedy}")
    return text.lstrip("\ufeff")


def _read_lines(text: str, path: Path) -> pd.DataFrame:
    lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
    # Spreadsheets give their tab-separated exports this suffix too.
    if lines and "\t" in lines[0] and any(map(is_text_name, lines[0].split("\t"))):
        return read_delimited(text, path)
    return pd.DataFrame({"text": lines}, dtype=str)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # Exports that truncate text can cut an emoji's JSON escape in two.
    return _HALF_CHARACTER.sub("\ufffd", str(value))


def _json_records(text: str, path: Path) -> list[Any]:
    values, decoder, content, end = [], json.JSONDecoder(), re.compile(r"[^\s\ufeff]"), 0
    try:
        while start := content.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise UserError(f"{path} has a JSON value too deep or too long to read.") from None
    if len(values) == 1 and isinstance(values[0], list):
        return values[0]
    if len(values) == 1 and isinstance(values[0], dict) and path.suffix.lower() == ".json":
        return _unwrap(values[0], path)
    return values


def _unwrap(document: dict[str, Any], path: Path) -> list[Any]:
    """One record, records in a wrapper such as {"data": [...]}, or a table stored by column."""
    nested = [value for value in document.values() if isinstance(value, list | dict)]
    lists = [value for value in nested if isinstance(value, list)]
    tables = [value for value in lists if value and isinstance(value[0], dict)]
    texts = [value for name, value in document.items() if is_text_name(name)]
    by_column = texts and len(nested) == len(document)
    if by_column and not any(text is table for text in texts for table in tables):
        with suppress(ValueError):  # The columns differ in length.
            return pd.DataFrame(document, dtype=object).to_dict("records")
    # A post beside its replies is ambiguous, unlike a wrapper's {"message": "ok"}.
    is_post = isinstance(document.get("text"), str)
    if len(tables) == 1 and not is_post:
        return tables[0]
    if not tables and (not nested or any(isinstance(text, str) for text in texts)):
        return [document]
    if len(lists) == 1 and not is_post:
        return lists[0]
    raise UserError(f'{path} is not one list of records. Save it as [{{"text": ...}}, ...].')


def _from_records(records: Iterable[Any], path: Path) -> pd.DataFrame:
    rows = []
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | str):
            raise UserError(f'{path}: record {number} should be text or like {{"text": ...}}.')
        fields = record if isinstance(record, dict) else {"text": record}
        rows.append({_cell(name): _cell(value) for name, value in fields.items()})
    return pd.DataFrame(rows, dtype=str).fillna("")


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(sum(group.total_byte_size for group in groups), path)
            table = file.read()
    except pa.ArrowException:
        raise UserError(f"{path} is damaged or is not a Parquet file. Export it again.") from None
    cells = {n: list(map(_cell, column.to_pylist())) for n, column in enumerate(table.columns)}
    return pd.DataFrame(cells, dtype=str).set_axis(table.column_names, axis=1)


def _read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        with ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), path)
        pages = _sheets(path, results=False)
        if any(cell.startswith("=") for rows in pages.values() for row in rows for cell in row):
            # Libraries save text that starts with "=" as a formula with no result.
            for name, rows in _sheets(path, results=True).items():
                for written, results in zip(pages[name], rows, strict=True):
                    written[:] = [new or old for old, new in zip(written, results, strict=True)]
    except (BadZipFile, KeyError, SyntaxError, ValueError, zlib.error):
        raise UserError(
            f"{path} is damaged, encrypted or not an xlsx workbook. Save it again as xlsx or CSV."
        ) from None
    names = [name for name, rows in pages.items() if any(map(any, rows))]
    if sheet is not None:
        names = [name for name in pages if name.casefold() == sheet.casefold()]
    if len(names) > 1:  # A sheet of notes has no text column.
        tops = {name: chain(*pages[name][:20]) for name in names}
        names = [name for name in names if any(map(is_text_name, tops[name]))]
    if len(names) != 1:
        raise UserError(
            f"{path} has the sheets {', '.join(map(repr, pages))}. "
            "Name the one that holds the table with `sheet` (--sheet)."
        )
    return table_of(enumerate(pages[names[0]], 1), path)


def _sheets(path: Path, results: bool) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook  # Slow to import and rarely needed.
    from openpyxl.utils.escape import unescape

    def text_of(cell: Any) -> str:
        if cell.data_type == "f" and not isinstance(cell.value, str):  # an array formula
            return "="
        if cell.data_type == "str" and cell.value is None:  # a formula whose result is ""
            return " "
        return _cell(unescape(cell.value) if isinstance(cell.value, str) else cell.value)

    pages = {}
    with closing(load_workbook(path, read_only=True, data_only=results)) as book:
        for page in book.worksheets:
            page.reset_dimensions()  # Some exporters misstate them.
            pages[page.title] = [list(map(text_of, row)) for row in page.rows]
    return pages
