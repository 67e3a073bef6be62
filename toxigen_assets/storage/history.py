"""What a project must remember of rows that may go and come back. It holds ids, and no text."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toxigen_assets.storage.artifacts import Artifact
from toxigen_assets.storage.parquet import write_parquet

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class History:
    path: Path
    columns: Mapping[str, str]

    def read(self, otherwise: "pd.DataFrame | None") -> "pd.DataFrame | None":
        """`otherwise` is the asset's last table, which stands in if this is missing or damaged."""
        import pandas as pd

        return pd.read_parquet(self.path) if Artifact(self.path).record() else otherwise

    def write(self, rows: "pd.DataFrame", earlier: "pd.DataFrame | None") -> None:
        import pandas as pd

        artifact = Artifact(self.path)
        with artifact.replacing() as draft:
            write_parquet(pd.concat([rows, earlier]).drop_duplicates("id"), self.columns, draft)
        artifact.seal("", {}, {})
