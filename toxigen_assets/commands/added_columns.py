"""Adding columns to a user's table without replacing any of its own."""

from typing import Any

import pandas as pd

from toxigen_assets.progress import log


def with_columns(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    for wanted, values in columns.items():
        name = wanted
        while name in table.columns:
            name = f"detector_{name}"
        if name != wanted:
            log.warning("The file's own column '%s' is kept. The new one is '%s'.", wanted, name)
        table = table.assign(**{name: values})
    return table
