"""A user's table of texts, to be written again with more columns."""

from pathlib import Path

from toxigen_assets.errors import UserError
from toxigen_assets.tables.labelled import text_column, texts_of
from toxigen_assets.tables.reader import read_table


class TextFile:
    def __init__(self, path: Path, column: str | None, encoding: str | None, sheet: str | None):
        self.path, self.table = path, read_table(path, encoding, sheet)
        self.texts = texts_of(self.table, column, path)
        self.cells = self.table[text_column(self.table, column, path)].tolist()

    def require_free(self, column: str) -> None:
        if column in self.table.columns:
            raise UserError(
                f"{self.path} already has a column '{column}'. Rename it, so that it is kept."
            )
