"""JSON and JSON Lines as a table, with a column for each key of the records."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.tables import limits
from toxigen_assets.tables.columns import is_text_name
from toxigen_assets.tables.rows import Row, Table, as_cell

_CONTENT = re.compile(r"[^\s\ufeff]")
_BLOCK_CHARACTERS = 1 << 20


def json_table(lines: Iterable[str], path: Path, may_be_wrapped: bool) -> Table:
    """`lines` is read once for the keys, and again for each pass over the rows."""
    first = list(islice(_values(lines, path), 2))
    if len(first) == 1 and isinstance(first[0], list):
        return _table(lambda: first[0], path)
    if len(first) == 1 and isinstance(first[0], dict) and may_be_wrapped:
        records = _unwrap(first[0], path)
        return _table(lambda: records, path)
    return _table(lambda: _values(lines, path), path)


def _values(lines: Iterable[str], path: Path) -> Iterator[Any]:
    """A value may span lines, so the text that is held grows until it has a whole one."""
    unread, decoder, text, passed = iter(lines), json.JSONDecoder(), "", 0
    while True:
        block = _block(unread, max(_BLOCK_CHARACTERS, len(text)))
        text, end = text + block, 0
        limits.check_size(len(text), path)
        try:
            while start := _CONTENT.search(text, end):
                value, end = decoder.raw_decode(text, start.start())
                yield value
        except json.JSONDecodeError as error:
            if not block or _CONTENT.search(text, error.pos):
                line = passed + error.lineno
                raise UserError(f"{path}, line {line}: not valid JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise UserError(f"{path} has a JSON value too deep or too long to read.") from None
        if not block:
            return
        end = end if start else len(text)
        text, passed = text[end:], passed + text.count("\n", 0, end)


def _block(lines: Iterator[str], size: int) -> str:
    taken = []
    for line in lines:
        taken.append(line)
        if (size := size - len(line)) <= 0:
            break
    return "".join(taken)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _unwrap(document: dict[str, Any], path: Path) -> list[Any]:
    """One record, records in a wrapper such as {"data": [...]}, or a table stored by column."""
    nested = [value for value in document.values() if isinstance(value, list | dict)]
    lists = [value for value in nested if isinstance(value, list)]
    tables = list(filter(_is_records, lists))
    texts = [value for name, value in document.items() if is_text_name(name)]
    by_column = texts and len(nested) == len(document)
    if by_column and not any(text is table for text in texts for table in tables):
        with suppress(ValueError):  # The columns differ in length.
            if not any(map(_holds_records, texts)):
                return pd.DataFrame(document, dtype=object).to_dict("records")
    # A post beside its replies is ambiguous, unlike a wrapper's {"message": "ok"}.
    is_post = isinstance(document.get("text"), str)
    if len(tables) == 1 and not is_post:
        return tables[0]
    if not tables and (not nested or any(isinstance(text, str) for text in texts)):
        return [document]
    wrappers = list(filter(_holds_records, document.values()))
    if not tables and len(wrappers) == 1:
        return _unwrap(wrappers[0], path)
    if len(lists) == 1 and not is_post:
        return lists[0]
    raise UserError(f'{path} is not one list of records. Save it as [{{"text": ...}}, ...].')


def _holds_records(value: Any) -> bool:
    return isinstance(value, dict) and any(map(_is_records, value.values()))


def _table(records: Callable[[], Iterable[Any]], path: Path) -> Table:
    def fields() -> Iterator[dict[str, Any]]:
        for number, record in enumerate(records(), 1):
            if not isinstance(record, dict | str):
                raise UserError(f'{path}: record {number} should be text or like {{"text": ...}}.')
            yield record if isinstance(record, dict) else {"text": record}

    names: dict[str, None] = {}
    for name in chain.from_iterable(fields()):
        names[name] = None
        if len(names) > limits.MAX_KEYS:
            raise UserError(
                f"{path} has over {limits.MAX_KEYS:,} different keys. Give every record the same "
                'keys, as in {"id": ..., "text": ...}.'
            )

    def row(record: dict[str, Any]) -> Row:
        if isinstance(record.get("text"), list):
            record = record | {"text": _joined(record["text"])}
        return [as_cell(record.get(name)) for name in names]

    return Table(path, list(map(as_cell, names)), lambda: map(row, fields()))


def _joined(runs: list[Any]) -> Any:
    """Chat exports cut a text wherever its formatting changes."""
    parts = [run.get("text") if isinstance(run, dict) else run for run in runs]
    formatted = not runs or any(isinstance(run, dict) for run in runs)
    if not all(isinstance(part, str) for part in parts):
        return runs
    return ("" if formatted else "\n").join(map(str, parts))
