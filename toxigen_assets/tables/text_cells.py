"""Finding a table's texts, and tidying them."""

import re
from pathlib import Path

import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log
from toxigen_assets.tables.columns import find_column, is_text_name, require_column
from toxigen_assets.tables.nested import inner_text, text_advice, with_paths
from toxigen_assets.tables.public_sets import PublicSet, recognise


def text_column(table: pd.DataFrame, chosen: str | None, path: Path) -> str:
    """A header or a dotted path, for `cells_of`."""
    if chosen is None and (rules := recognise(table, path)):
        chosen = rules.text
    # A lone header that is not a plain name is more likely the first text of a file without one.
    elif chosen is None and len(table.columns) == 1 and re.fullmatch(r"(?a)\w+", table.columns[0]):
        chosen = table.columns[0]
        if not is_text_name(chosen):
            log.warning("%s: took line 1 for a header. If it is a text, put `text` above.", path)
    if not (chosen or find_column(table, "text", None, path)) and (advice := text_advice(table)):
        raise UserError(f"{path} has no obvious text column.{advice}")
    table = with_paths(table, [chosen])
    return inner_text(table, require_column(table, "text", chosen, path), path)


def cells_of(table: pd.DataFrame, column: str) -> pd.Series:
    return with_paths(table, [column])[column]


def tidied(cells: pd.Series, rules: PublicSet | None = None) -> pd.Series:
    texts = cells.map(rules.unescape).astype(str) if rules else cells
    return texts.str.replace(r"\r\n?", "\n", regex=True).str.normalize("NFC").str.strip()
