"""Writing CSV that is safe to open in a spreadsheet or print to a terminal."""

import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.storage.disk import replacing
from toxigen_assets.tables.formats import COMPRESSIONS
from toxigen_assets.tables.terminals import without_controls

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".ndjson", *COMPRESSIONS)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-](\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?\s*")
# In many countries a spreadsheet splits CSV at semicolons, which would start a cell here.
_INNER_CALL = re.compile(r";(?=[=+\-@][\w.=+\-@]{1,64}[(|])")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return _INNER_CALL.sub(";'", cell) if isinstance(cell, str) else cell


def require_csv(destination: Path | None) -> None:
    if destination and destination.suffix.lower() in _OTHER_FORMATS:
        raise UserError(
            f"The output is CSV, so {destination} would not open. End it with .csv or .tsv."
        )


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], destination: Path | None) -> None:
    """A table or its chunks, to standard output when `destination` is None.

    A file appears whole or not at all. One named .tsv gets tabs.
    """
    separator = "\t" if destination and destination.suffix.lower() == ".tsv" else ","
    chunks = [table] if isinstance(table, pd.DataFrame) else table
    texts = (_as_csv(chunk, separator, header=not n) for n, chunk in enumerate(chunks))
    if destination is None:
        sys.stdout.flush()
        for text in map(without_controls, texts) if sys.stdout.isatty() else texts:
            sys.stdout.buffer.write(text.encode())  # UTF-8, whatever the locale
        return
    is_pipe = destination.exists() and not destination.is_file()  # which must not be replaced
    try:
        with (
            nullcontext(destination) if is_pipe else replacing(destination) as draft,
            draft.open("wb") as file,
        ):
            file.writelines(map(str.encode, texts))
    except OSError as error:
        raise UserError(f"Cannot write {destination}: {error.strerror}.") from None


def _as_csv(table: pd.DataFrame, separator: str, header: bool) -> str:
    guarded = table.copy().rename(columns=_as_text)
    for position, (_, cells) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(cells):
            guarded.isetitem(position, cells.map(_as_text).array)
    # The csv module quotes a carriage return only when it is part of the line ending.
    text = guarded.to_csv(sep=separator, header=header, index=False, lineterminator="\r\n")
    return re.sub(r'("[^"]*")|\r(?=\n)', r"\1", text)
