"""Finding the table in a CSV file or a worksheet as people save them."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path
from statistics import median_high
from typing import Any

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.tables.columns import HEADER_WORDS, is_text_name, key
from toxigen_assets.tables.formats import table_format
from toxigen_assets.tables.limits import MAX_ROW_CHARACTERS
from toxigen_assets.tables.rows import Row, Table

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
_MOST_TITLE_ROWS = 20


def _extent(row: Row) -> int:
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def _names_a_column(row: Row) -> bool:
    return any(key(cell) in HEADER_WORDS for cell in row)


def _header_position(rows: list[Row]) -> int:
    """Titles are narrower than the table, or come before a row of familiar column names."""
    width = median_high(map(_extent, rows))
    top = range(min(len(rows), _MOST_TITLE_ROWS + 1))
    wide = [n for n in top if _extent(rows[n]) >= width]
    # An index column has no name, but later gaps mark headings that span several columns.
    names = [cell for n, cell in enumerate(rows[0][: _extent(rows[0])]) if cell or n]
    plain_names = width > 1 and all(map(str.isidentifier, names))
    # "comment" and "post" are also common values, but values recur and names do not.
    cells = Counter(cell for row in {tuple(row) for row in rows} for cell in row)
    known = [sum(key(c) in HEADER_WORDS and cells[c] == 1 for c in rows[n]) for n in top]
    if 0 in wide and (plain_names or _names_a_column(rows[0])):
        better = (n for n in wide if known[n] > max(1, known[0]) and "text" in map(key, rows[n]))
        return next(better, 0)
    for n in [*wide, *top]:
        for at, name in enumerate(rows[n]):
            if is_text_name(name) and cells[name] == 1:
                others = (row[at] for row in rows[1:] if at < len(row) and row != rows[n])
                if not n or not any(map(is_text_name, others)):
                    return n
    return wide[0] if wide else 0


def table_of(lines: Callable[[], Iterable[tuple[int, Row]]], path: Path) -> Table:
    """`lines` pairs each row with its line number in the file."""

    def filled() -> Iterator[tuple[int, Row]]:
        return ((number, row) for number, row in lines() if any(map(str.strip, row)))

    if not (sample := list(islice(filled(), _SAMPLE_ROWS))):
        return Table(path, [], list)
    start = _header_position([row for _, row in sample])
    header_line, header = sample[start]
    if start:
        log.warning("%s: skipped a title above the header on line %d.", path, header_line)
    width = len(header)

    def body() -> Iterator[Row]:
        for number, row in islice(filled(), start + 1, None):
            if len(row) > width and _extent(row) > width:
                raise UserError(
                    f"{path}, line {number}: {_extent(row)} cells under a header of {width}. "
                    "Put double quotes around text that holds the separator."
                )
            yield row if len(row) == width else (row + [""] * width)[:width]

    unused = {n for n, name in enumerate(header) if not name.strip()}
    for row in body() if unused else ():
        if not (unused := {n for n in unused if not row[n]}):
            break
    used = [n not in unused for n in range(width)]
    return Table(
        path, list(compress(header, used)), lambda: (list(compress(r, used)) for r in body())
    )


def _next_row(reader: Iterator[Row]) -> Row | None:
    # The limit is the whole process's, so others get theirs back between rows.
    theirs = csv.field_size_limit(MAX_ROW_CHARACTERS)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(theirs)


def _rows(lines: Iterable[str], path: Path, **dialect: Any) -> Iterator[tuple[int, Row]]:
    # Without `strict`, a stray quote swallows the rows after it.
    reader = csv.reader(lines, strict=True, **dialect)
    number = 1
    try:
        while (row := _next_row(reader)) is not None:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {MAX_ROW_CHARACTERS:,} characters"
        else:
            problem = "a quoted cell does not end properly"
        raise UserError(
            f"{path}, line {number}: {problem}. Check that its quotes are closed, and that "
            'quotes inside it are doubled ("").'
        ) from None


def _fit(sample: list[str], path: Path, dialect: dict[str, Any]) -> tuple[int, ...]:
    rows: list[Row] = []
    with suppress(UserError):  # The sample may end inside a cell.
        for _, row in islice(_rows(sample, path, **dialect), _SAMPLE_ROWS):
            rows += [row] if _extent(row) else []
    if not rows:
        return ()
    header = rows[_header_position(rows)]
    even = sum(len(row) == len(header) for row in rows)
    # Spaces after separators are part of the text, unless the header has them too.
    padded = all(cell.startswith(" ") for cell in header[1:])
    return _names_a_column(header), len(header) > 1, even, not padded


def _has_bare_quotes(lines: Iterable[str], path: Path) -> bool:
    """Many programs write TSV without quoting. Then every line is a whole row."""
    tabs = {line.count("\t") for line in lines if line.strip("\r\n")}
    if len(tabs) != 1 or 0 in tabs:
        return False
    try:
        return any("\n" in cell for _, row in _rows(lines, path, delimiter="\t") for cell in row)
    except UserError:
        return True


def _sample(lines: Iterable[str]) -> Iterator[str]:
    room = _SAMPLE_CHARACTERS
    for line in lines:
        yield line[:room]
        if (room := room - len(line)) <= 0:
            return


def delimited_table(lines: Iterable[str], path: Path) -> Table:
    """`lines` is read more than once."""
    separators = "\t,;|" if table_format(path) != ".csv" else ",;\t|"
    dialects: list[dict[str, Any]] = [
        {"delimiter": separator, "skipinitialspace": padded}
        for padded in (False, True)
        for separator in separators
    ]
    sample = list(_sample(lines))
    dialect = max(dialects, key=lambda dialect: _fit(sample, path, dialect))
    if dialect["delimiter"] == "\t" and _has_bare_quotes(lines, path):
        dialect["quoting"] = csv.QUOTE_NONE
    for number, row in _rows(lines, path, **dialect) if dialect["delimiter"] == "\t" else ():
        if any("\n" in cell and "\t" in cell for cell in row):
            log.warning("%s, line %d: read quoted lines that hold tabs as one cell.", path, number)
    return table_of(lambda: _rows(lines, path, **dialect), path)
