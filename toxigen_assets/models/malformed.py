"""The faults that any line from a language model can have."""

from typing import Any

import pandas as pd

from toxigen_assets.models.protocols import FAULTS
from toxigen_assets.text.words import canonical, is_korean


def malformed(rows: pd.DataFrame, column: str, language: str) -> dict[str, Any]:
    """Which rows have each fault, gravest first."""
    return {
        **{fault: rows.get("fault", "") == fault for fault in FAULTS},
        "empty": rows[column].map(canonical) == "",
        "cut_off": ~rows["finished"].astype(bool),
        "wrong_language": rows[column].map(is_korean) != (language == "ko"),
    }
