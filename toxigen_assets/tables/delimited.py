"""Finding the table in a CSV file or a worksheet as people save them."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.tables.columns import USUAL_NAMES, is_text_name, key

Row = list[str]
_HEADER_WORDS = frozenset({"id"}).union(*USUAL_NAMES.values())
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20


def _extent(row: Row) -> int:
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _names_a_column(row: Row) -> bool:
    return any(key(cell) in _HEADER_WORDS for cell in row)


def _header_position(rows: list[Row]) -> int:
    """Titles are narrower than the table, or come before a row of familiar column names."""
    width = median_high(map(_extent, rows))
    top = range(min(len(rows), _MOST_TITLE_ROWS + 1))
    wide = [n for n in top if _extent(rows[n]) >= width]
    # An index column has no name, but later gaps mark headings that span several columns.
    names = [cell for n, cell in enumerate(rows[0][: _extent(rows[0])]) if cell or n]
    plain_names = width > 1 and all(map(str.isidentifier, names))
    # "comment" and "post" are also common values, but values recur and names do not.
    cells = [cell for row in {tuple(row) for row in rows} for cell in row]
    known = [sum(key(c) in _HEADER_WORDS and cells.count(c) == 1 for c in rows[n]) for n in top]
    if 0 in wide and (plain_names or _names_a_column(rows[0])):
        better = (n for n in wide if known[n] > max(1, known[0]) and "text" in map(key, rows[n]))
        return next(better, 0)
    for n in [*wide, *top]:
        for at, name in enumerate(rows[n]):
            if is_text_name(name) and cells.count(name) == 1:
                others = (row[at] for row in rows[1:] if at < len(row) and row != rows[n])
                if not n or not any(map(is_text_name, others)):
                    return n
    return wide[0] if wide else 0


def table_of(lines: Iterable[tuple[int, Row]], path: Path) -> pd.DataFrame:
    """`lines` pairs each row with its line number in the file."""
    filled = [(number, row) for number, row in lines if _extent(row)]
    if not filled:
        return pd.DataFrame()
    start = _header_position([row for _, row in filled[:_SAMPLE_ROWS]])
    (header_line, header), body = filled[start], filled[start + 1 :]
    if start:
        log.warning("%s: skipped a title above the header on line %d.", path, header_line)
    for number, row in body:
        if len(row) > len(header) and _extent(row) > len(header):
            raise UserError(
                f"{path}, line {number}: {_extent(row)} cells under a header of {len(header)}. "
                "Put double quotes around text that holds the separator."
            )
    width = len(header)
    cells = [(row + [""] * width)[:width] for _, row in body]
    table = pd.DataFrame(cells, columns=header, dtype=str)
    used = [bool(name.strip()) or any(row[n] for row in cells) for n, name in enumerate(header)]
    return table.loc[:, used]


def _lines(text: str, path: Path, **dialect: Any) -> Iterator[tuple[int, Row]]:
    # Without `strict`, a stray quote swallows the rows after it.
    reader = csv.reader(io.StringIO(text, newline=""), strict=True, **dialect)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {csv.field_size_limit():,} characters"
        else:
            problem = "a quoted cell does not end properly"
        raise UserError(
            f"{path}, line {number}: {problem}. Check that its quotes are closed, and that "
            'quotes inside it are doubled ("").'
        ) from None


def _fit(sample: str, path: Path, dialect: dict[str, Any]) -> tuple[int, ...]:
    rows: list[Row] = []
    with suppress(UserError):  # The sample may end inside a cell.
        for _, row in islice(_lines(sample, path, **dialect), _SAMPLE_ROWS):
            rows += [row] if _extent(row) else []
    if not rows:
        return ()
    header = rows[_header_position(rows)]
    even = sum(len(row) == len(header) for row in rows)
    # Spaces after separators are part of the text, unless the header has them too.
    padded = all(cell.startswith(" ") for cell in header[1:])
    return _names_a_column(header), len(header) > 1, even, not padded


def _has_bare_quotes(text: str, path: Path) -> bool:
    """Many programs write TSV without quoting. Then every line is a whole row."""
    tabs = {line.count("\t") for line in io.StringIO(text, newline="") if line.strip("\r\n")}
    if len(tabs) != 1 or 0 in tabs:
        return False
    try:
        return any("\n" in cell for _, row in _lines(text, path, delimiter="\t") for cell in row)
    except UserError:
        return True


def read_delimited(text: str, path: Path) -> pd.DataFrame:
    separators = "\t,;|" if path.suffix.lower() != ".csv" else ",;\t|"
    dialects: list[dict[str, Any]] = [
        {"delimiter": separator, "skipinitialspace": padded}
        for padded in (False, True)
        for separator in separators
    ]
    dialect = max(dialects, key=lambda dialect: _fit(text[:200_000], path, dialect))
    if dialect["delimiter"] == "\t" and _has_bare_quotes(text, path):
        dialect["quoting"] = csv.QUOTE_NONE
    lines = list(_lines(text, path, **dialect))
    for number, row in lines if dialect["delimiter"] == "\t" else ():
        if any("\n" in cell and "\t" in cell for cell in row):
            log.warning("%s, line %d: read quoted lines that hold tabs as one cell.", path, number)
    return table_of(lines, path)
