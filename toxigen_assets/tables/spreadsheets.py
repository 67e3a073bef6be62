"""Writing CSV that is safe to open in a spreadsheet or print to a terminal."""

import re
import sys
from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.storage.disk import replacing_file

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-](\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?\s*")
# In many countries a spreadsheet splits CSV at semicolons, which would start a cell here.
_INNER_CALL = re.compile(r";(?=[=+\-@][\w.=+\-@]{1,64}[(|])")
# Control codes, and the marks that reverse the direction of what follows.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return _INNER_CALL.sub(";'", cell) if isinstance(cell, str) else cell


def require_csv(destination: Path | None) -> None:
    if destination and destination.suffix.lower() in (".xlsx", ".parquet", ".json", ".jsonl"):
        raise UserError(f"The output is CSV, so {destination} would not open. End it with .csv.")


def write_csv(table: pd.DataFrame, destination: Path | None) -> None:
    """To standard output when `destination` is None. A file appears whole or not at all."""
    guarded = table.copy().rename(columns=_as_text)
    for position, (_, cells) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(cells):
            guarded.isetitem(position, cells.map(_as_text).array)
    # The csv module quotes a carriage return only when it is part of the line ending.
    text = guarded.to_csv(index=False, lineterminator="\r\n")
    text = re.sub(r'("[^"]*")|\r(?=\n)', r"\1", text)
    if destination is None:
        if sys.stdout.isatty():
            text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())  # UTF-8, whatever the locale
        return
    try:
        if destination.exists() and not destination.is_file():  # A pipe must not be replaced.
            destination.write_bytes(text.encode())
            return
        with replacing_file(destination) as draft:
            draft.write_bytes(text.encode())
    except OSError as error:
        raise UserError(f"Cannot write {destination}: {error.strerror}.") from None
