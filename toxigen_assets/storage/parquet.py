"""Writing a table under a schema whose columns read `type: meaning`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def write_parquet(table: "pd.DataFrame", columns: Mapping[str, str], path: Path) -> None:
    """With declared types, so that an empty or all-null partition matches its neighbours."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    special = {"list": pa.list_(pa.string()), "time": pa.timestamp("us", "UTC")}
    types = {name: column_type(text) for name, text in columns.items()}
    schema = pa.schema({name: special.get(kind) or kind for name, kind in types.items()})
    cells = [
        pa.array(table[name].astype(object), schema.field(name).type, from_pandas=True)
        for name in types
    ]
    pq.write_table(pa.table(cells, schema=schema), path)


def column_type(description: str) -> str:
    return description.partition(":")[0]
