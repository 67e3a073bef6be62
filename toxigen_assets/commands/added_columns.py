"""Adding columns to a user's table without replacing any of its own."""

from collections.abc import Container
from typing import Any

import pandas as pd

from toxigen_assets.progress import log


def free_name(wanted: str, taken: Container[str]) -> str:
    name = wanted
    while name in taken:
        name = f"detector_{name}"
    if name != wanted:
        log.warning("The file's own column '%s' is kept. The new one is '%s'.", wanted, name)
    return name


def with_columns(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    return table.assign(**{free_name(name, table): values for name, values in columns.items()})
