"""Values inside cells that hold JSON, named by dotted paths such as `comment.text`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.tables.columns import is_text_name, key, listed, option
from toxigen_assets.tables.rows import as_cell

_SAMPLE_ROWS = 200
_DEEPEST = 6


def with_paths(table: pd.DataFrame, names: Iterable[str | None]) -> pd.DataFrame:
    """Adds a column for each name that is not a header, but a path into one."""
    for name in filter(None, names):
        if start := _start(table, name):
            table = table.assign(**{name: _follow(*start)})
    return table


def require_found(table: pd.DataFrame, names: Iterable[str | None], path: Path) -> None:
    """Stops at a path that no row has, which would otherwise read as empty cells."""
    for name in filter(None, names):
        if len(table) and (start := _start(table, name)):
            values = (value for value in map(_parsed, start[0]) if not isinstance(value, str))
            if not any(_at(value, start[1]) for value in values):
                raise UserError(f"{path} has nothing at {name!r}.{text_advice(table)}")


def inner_text(table: pd.DataFrame, column: str, path: Path) -> str:
    """The column itself, or the path to its texts if it holds JSON.

    The column decides and not each cell, so that an author cannot hide words by writing JSON.
    """
    cells = table[column]
    sample = cells[cells != ""].head(_SAMPLE_ROWS)
    if 2 * sample.str.match(r"\[?\{'\w+': ").sum() > len(sample):
        raise UserError(
            f"{path}: the text column holds Python dictionaries, not texts. Save the table as "
            "JSON Lines or Parquet, which keep nested values."
        )
    # A comment can be "[1]" or "{}".
    values = [v for cell in sample if '"' in cell and not isinstance(v := _parsed(cell), str)]
    if 2 * len(values) <= len(sample):
        return column
    names = {name for value in values for name in _texts_in(value, depth=1)}
    if len(names := names & {"text"} or names) == 1:
        return f"{column}.{names.pop()}"
    raise UserError(
        f"{path}: the text column holds JSON, not texts."
        + (text_advice(table) or f" Give the dotted path to the texts with {option('text')}.")
    )


def text_advice(table: pd.DataFrame) -> str:
    """Names the paths that seem to lead to texts, if there are any."""
    found = {
        f"{column}.{name}": None
        for column, cells in table.head(_SAMPLE_ROWS).items()
        for cell in cells
        for name in _texts_in(_parsed(cell), _DEEPEST)
    }
    return f" For text inside JSON, give {option('text')} one of {listed(found)}." if found else ""


def _parsed(cell: str) -> Any:
    """The cell itself unless it is JSON. A tuple is the pieces of one text."""
    if not cell.lstrip().startswith(("{", "[")):
        return cell
    try:  # Some exports write several objects with only commas between them.
        values = json.loads(f"[{cell}]", strict=False)
    except (ValueError, RecursionError):
        return cell
    return values[0] if len(values) == 1 else tuple(values)


def _texts_in(value: Any, depth: int) -> Iterator[str]:
    """Lists are not searched: their items are more likely other posts than parts of this one."""
    for piece in value if isinstance(value, tuple) else [value]:
        for name, inner in piece.items() if isinstance(piece, dict) else ():
            if isinstance(inner, str) and (is_text_name(name) or key(name).startswith("text")):
                yield name
            elif depth > 1:
                yield from (f"{name}.{rest}" for rest in _texts_in(inner, depth - 1))


def _start(table: pd.DataFrame, name: str) -> tuple[pd.Series, list[str]] | None:
    """The column where a path starts, and the steps from there. Headers may hold dots too."""
    headers, steps = list(map(key, table.columns)), name.split(".")
    for cut in range(len(steps), 0, -1):
        if (header := key(".".join(steps[:cut]))) in headers:
            return (table.iloc[:, headers.index(header)], steps[cut:]) if steps[cut:] else None
    return None


def _follow(cells: pd.Series, steps: Sequence[str]) -> pd.Series:
    return cells.map(lambda cell: _at(_parsed(cell), steps)).astype(str)


def _at(value: Any, steps: Sequence[str]) -> str:
    if not steps or isinstance(value, str):  # such as "[deleted]" in place of an object
        return as_cell(value)
    if isinstance(value, dict):
        return _at(value.get(steps[0]), steps[1:])
    if isinstance(value, list) and steps[0].isdecimal():
        return _at(value[int(steps[0])], steps[1:]) if int(steps[0]) < len(value) else ""
    if isinstance(value, list | tuple):
        parts = filter(None, (_at(item, steps) for item in value))
        return ("\n" if isinstance(value, list) else "").join(parts)
    return ""
